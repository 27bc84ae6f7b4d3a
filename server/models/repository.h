/* Finds models on disk. */
#pragma once

#include "base/error.h"

typedef struct model_source {
    char *name;
    char *folder; /* where its settings are; NULL for a lone file */
    char *file;   /* NULL if its version folders hold no model */
    char version[24];
} model_source;

typedef struct source_list {
    model_source *items;
    size_t count;
} source_list;

/* Each path is a repository, one model's folder, or a model file. Of a model's versions, the
 * highest is taken. The result is sorted by name; free it whether this succeeds or not. */
bool repository_scan(const char *const *paths, size_t path_count, source_list *out, error *err);
void source_list_free(source_list *sources);
