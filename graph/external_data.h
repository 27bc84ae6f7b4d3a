/* The files that a model keeps weights in. It blocks on the disk, and may be called from any
 * thread. */
#pragma once

#include "base/error.h"
#include "graph/schema.h"

typedef struct external_files {
    const char **names; /* sorted, each once; relative to the model, and not to be trusted */
    size_t count;
    onnx_model *model; /* which holds their text */
} external_files;

/* Finds those of every tensor, wherever in the model it lies. A file that is no model names none,
 * and is left for ONNX Runtime to refuse. Free `out` even if this fails. */
bool external_files_find(const char *path, external_files *out, error *err);
void external_files_free(external_files *files);

/* Whether the name keeps to the model's folder. */
bool external_file_stays_inside(const char *name);
