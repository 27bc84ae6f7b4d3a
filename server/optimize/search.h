/* Finds a method for each layer: the quickest that the floor on agreement allows.
 *
 * A step gives one layer its next finer method. Steps are put in order, with those that mend most
 * first, and the search is for how many of them to take. For the loop, which it runs. */
#pragma once

#include "graph/rewrite/rewriter.h"
#include "server/optimize/measure.h"
#include "server/optimize/samples.h"

typedef struct search {
    /* The caller's. */
    rewriter *rewriter;
    const sample_set *set;
    sample_range samples; /* those that calibrate and steer */
    const measure *measure;
    double floor;
    bool is_for_this_machine; /* so timings here may decide between methods */

    const model_layer *layers;
    size_t layer_count;
    layer_method *methods; /* what it has chosen */
    bool skips_blocks;     /* having found them no faster than floats */
    size_t trials;         /* copies of the model that it has run */

    /* Private. */
    struct search_step *steps; /* NULL until one is needed */
    size_t step_count, taken;
} search;

/* Calibrates, and chooses. If nothing reaches the floor, it chooses the most careful methods that
 * still lower one layer. */
bool search_run(search *s, error *err);

/* For a choice that has fallen short on other samples. */
bool search_can_retreat(const search *s);
/* Takes this fraction of the steps that are left, and at least one. */
bool search_retreat(search *s, double fraction, error *err);

void search_free(search *s);
