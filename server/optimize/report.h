/* What an optimisation cost and gained, for people and as JSON. */
#pragma once

#include "server/optimize/search.h"

typedef struct optimize_report {
    const char *precision, *device;
    const search *search;
    size_t held_back;
    /* How often those samples were run. After the first time, they have steered the search too. */
    size_t looks;
    agreement agreement;
    uint64_t times[2]; /* of the original, and of the result */
    size_t sizes[2];
    const pair_list *left_out;
    pair_list notes; /* the keys are sentences */
} optimize_report;

static inline double report_speedup(const optimize_report *r) {
    return (double)r->times[0] / (double)r->times[1];
}

void report_put_text(buffer *out, const optimize_report *r);
/* The members, without braces. */
void report_put_json(buffer *out, const optimize_report *r);
