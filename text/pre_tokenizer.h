/* The "pre_tokenizer" of tokenizer.json, which cuts text into words. Each word goes to the model as
 * soon as it is found, so none is sought that is not wanted. Threads may share one. */
#pragma once

#include "text/rewrite.h"
#include "text/subword.h"

/* What becomes of a match. */
typedef enum split_behavior {
    SPLIT_REMOVED,
    SPLIT_ISOLATED,
    SPLIT_MERGED_WITH_PREVIOUS,
    SPLIT_MERGED_WITH_NEXT,
    SPLIT_CONTIGUOUS,
} split_behavior;

/* Either rewrites, or splits. */
typedef struct word_step {
    rewrite *rewrite;
    pattern *delimiter;
    split_behavior behavior;
    bool inverted;
} word_step;

typedef struct pre_tokenizer {
    word_step steps[MAX_STEPS];
    size_t count;
    bool reaches_far; /* see pattern_reaches_far() */
} pre_tokenizer;

/* Fills a zeroed one, which is to be freed even after a failure. `json` may be NULL. */
bool pre_tokenizer_read(pre_tokenizer *p, json_t *json, error *err);
void pre_tokenizer_free(pre_tokenizer *p);
/* Returns workspace_wants_more(). */
bool pre_tokenizer_feed(const pre_tokenizer *p, const subword_model *model, workspace *w,
                        passage text);
