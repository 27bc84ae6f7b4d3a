/* Rows of scores, each reduced to its best class. A recogniser scores thousands of classes at every
 * step, and its reader wants one. For any thread.
 *
 * The result is a UINT32 tensor of the same shape, but that its last axis holds one `best_score`.
 * So it can be shared out among a batch's jobs, trimmed and joined like any other. */
#pragma once

#include "base/tensor.h"

typedef struct best_score {
    uint32_t index;   /* the first of the highest */
    uint32_t classes; /* how many there were, which a model need not declare */
    float probability;
} best_score;

enum { BEST_SCORE_WORDS = sizeof(best_score) / sizeof(uint32_t) };

static inline const best_score *best_scores(const tensor *t) {
    return t->data;
}

static inline size_t best_score_count(const tensor *t) {
    return t->size / sizeof(best_score);
}

/* Gives the result's type, shape and size. Fails for what is not rows of floats. */
bool best_scores_measure(const tensor *scores, tensor *out, error *err);
/* Writes one for each row. A row with nothing below 0 and no more than 1 in all is taken for
 * probabilities, and any other for logits, which get a softmax. Fails on NaN and infinity. */
bool best_scores_find(const tensor *scores, best_score *out, error *err);
/* Whether a whole tensor could be such a result. */
bool best_scores_are_sound(const tensor *t);
