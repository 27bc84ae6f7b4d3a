/* Rows of scores in a tensor, and the probabilities that they stand for. */
#pragma once

#include "base/tensor.h"
#include "config/image_settings.h"

typedef struct score_row {
    const tensor *tensor;
    size_t first, stride, count;
} score_row;

static inline double score_at(score_row row, size_t i) {
    return tensor_number(row.tensor, row.first + i * row.stride);
}

/* Whether each is in 0..1, and whether they also add up to 1. Both allow for half precision. */
bool scores_are_probabilities(score_row row);
bool scores_are_distribution(score_row row);
size_t scores_best(score_row row);

/* What softmax divides by, as a logarithm. */
double scores_log_total(score_row row);
double score_activate(double score, activation how, double log_total);
