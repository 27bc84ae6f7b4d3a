/* The "normalizer" of tokenizer.json, as a list of rewrites. Threads may share one. */
#pragma once

#include "text/rewrite.h"

typedef struct normalizer {
    rewrite *steps[MAX_STEPS];
    size_t count;
    rewrite *lowercase;
    bool reaches_far; /* see pattern_reaches_far() */
} normalizer;

/* Fills a zeroed normalizer, which is to be freed even after a failure. `json` may be NULL. */
bool normalizer_read(normalizer *n, json_t *json, error *err);
void normalizer_free(normalizer *n);
/* The result lasts until the next call. */
passage normalizer_apply(const normalizer *n, workspace *w, passage text, bool lowercase_first);
