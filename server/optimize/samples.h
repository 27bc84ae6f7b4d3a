/* Samples that have been fed to a model once. Their tensors stay in the arena, so that any copy of
 * the model can run them, beside the answers that the original gave. For the loop, which they run.
 */
#pragma once

#include "server/optimize/feeding.h"

/* It owns the texts of its items. */
typedef struct sample_list {
    sample_kind kind;
    sample_origin *items;
    size_t count;
} sample_list;

extern const char *const sample_kind_names[];

void sample_list_add(sample_list *l, sample_origin origin);
void sample_list_free(sample_list *l);

typedef struct fed_sample {
    const char *name; /* borrowed from the set's list */
    job job;          /* which never runs, and lends its inputs */
    sample_facts facts;
    answer answer;
    bool is_good;
} fed_sample;

typedef struct sample_range {
    fed_sample *const *items;
    size_t count;
} sample_range;

typedef struct sample_set {
    request_core *core;
    model *model;
    sample_list list;
    fed_sample **items; /* in an order that has nothing to do with their names */
    size_t count;

    size_t repeats;      /* that were left out for being the same as another */
    pair_list bad;       /* the names of those that could not be used, and why */
    const char *limited; /* the limit that kept some from being tried, or NULL */
} sample_set;

/* Tries up to `most` of the set's list, and warns of the bad ones. If it has no list, it makes them
 * up. Fails unless most are good. `label` is for a progress bar, or NULL. */
bool samples_feed(sample_set *s, size_t most, const char *label, error *err);
/* Before the registry is closed. */
void samples_free(sample_set *s);
