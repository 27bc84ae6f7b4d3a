/* Copies all of a model's folder but its graph: settings, labels, tokenizer, licence. It blocks on
 * the disk. */
#pragma once

#include "server/models/model.h"

typedef struct model_copy {
    char *graph;        /* where the new graph belongs */
    pair_list left_out; /* the keys: other graphs, weights and versions, and unrelated folders */
} model_copy;

/* `folder` must be empty. It gets the layout of the original, with links followed. Free `out` even
 * if this fails. */
bool model_copy_make(const model *m, const char *folder, model_copy *out, error *err);
void model_copy_free(model_copy *c);
