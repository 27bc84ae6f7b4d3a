#include "server/inference/scores.h"

#include <math.h>

#define SLACK 0.02

bool scores_are_probabilities(score_row row) {
    for (size_t i = 0; i < row.count; i++)
        if (fabs(score_at(row, i) - 0.5) > 0.5 + SLACK) return false;
    return true;
}

bool scores_are_distribution(score_row row) {
    double total = 0;
    for (size_t i = 0; i < row.count; i++)
        total += score_at(row, i);
    return fabs(total - 1) < SLACK && scores_are_probabilities(row);
}

size_t scores_best(score_row row) {
    size_t best = 0;
    double highest = -INFINITY;
    for (size_t i = 0; i < row.count; i++) {
        double score = score_at(row, i);
        if (!(score > highest)) continue;
        highest = score;
        best = i;
    }
    return best;
}

double scores_log_total(score_row row) {
    double highest = score_at(row, scores_best(row)), total = 0;
    for (size_t i = 0; i < row.count; i++)
        total += exp(score_at(row, i) - highest);
    return highest + log(total);
}

double score_activate(double score, activation how, double log_total) {
    return how == ACTIVATION_SOFTMAX   ? exp(score - log_total)
           : how == ACTIVATION_SIGMOID ? 1 / (1 + exp(-score))
                                       : score;
}
