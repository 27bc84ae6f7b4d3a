/* How far two answers agree, in the terms of their task. For any thread. */
#pragma once

#include "server/optimize/answer.h"
#include "server/optimize/comparison.h"

typedef struct measure {
    const char *name;
    const char *meaning; /* follows a figure: "0.97 `meaning`" */
    double floor, best;
    comparison (*compare)(const answer *original, const answer *other);
    /* Has the last word on the scores. May be NULL. */
    void (*settle)(comparison *all, size_t count);
    bool is_share; /* of things that can be counted */
    bool counts_same_class;
} measure;

/* Of several samples. */
typedef struct agreement {
    double mean, least, same_class;
    double standard_error; /* of the mean */
    double loss;
    size_t samples; /* that had anything to compare */
} agreement;

/* `example` is one of the original's answers. */
const measure *measure_for(answer_form form, const answer *example);
/* `other` is NULL if the model's outputs could not be read. */
comparison measure_compare(const measure *m, const answer *original, const answer *other);
agreement measure_sum_up(const measure *m, comparison *all, size_t count);
