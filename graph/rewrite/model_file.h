/* Reads and writes a model with all its weights. It blocks on the disk. Any thread. */
#pragma once

#include "base/error.h"
#include "graph/region.h"
#include "graph/schema.h"

#define MOST_WEIGHT_BYTES (16 * GIB)

/* External data is read in too, after which the model refers to no file. */
onnx_model *model_file_read(const char *path, region *memory, error *err);
/* If the file would be over `most_bytes`, the larger initializers go to `path` + "_data". A failure
 * leaves neither file. */
bool model_file_write(const onnx_model *model, const char *path, size_t most_bytes, error *err);
