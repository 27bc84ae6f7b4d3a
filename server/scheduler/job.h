/* One request's inputs and, once it has run, its outputs. Fill it on any one thread; from
 * queue_submit() until `done` it belongs to the queue. */
#pragma once

#include "base/list.h"
#include "server/scheduler/replica.h"

typedef struct job {
    model *model;
    void (*done)(struct job *);

    /* In rising order of index, which is the place in the model's signature. */
    struct job_input {
        size_t index;
        tensor tensor;
    } * inputs;
    size_t input_count;
    size_t *wanted; /* indices of outputs */
    size_t output_count;
    buffer blocks; /* the spans that it owns in the arena of inputs */
    size_t bytes;

    bool trial;         /* made up by us, so left out of limits and statistics */
    bool alone;         /* never merged with others */
    replica *pinned_to; /* or NULL for any */
    uint64_t priority;  /* 1 is the most urgent; 0 is the model's usual */
    uint64_t patience;  /* how long it may wait in the queue; 0 is the model's usual */

    /* When done: an error, or outputs in the order of `wanted`. */
    error error;
    tensor *outputs;
    outcome *outcome;
    char *trimmed;       /* holds the outputs that were cut back from a padded length, if any */
    size_t batched_with; /* how many jobs its run had */
    uint64_t started_at, ended_at; /* of that run; 0 if there was none */

    /* The queue's. */
    list link;
    replica *running_on;
    int64_t rows;   /* 0 if it cannot be merged */
    int64_t length; /* of its padded axes, or 0 */
    uint64_t queued_at;
    unsigned strikes; /* runners that died with it under suspicion */
    run_path died_on; /* the best that such a runner may have taken for it */
    bool cancelled;
} job;

void job_init(job *j, model *m, void (*done)(job *));
/* On the loop thread. Each accepts being called again. */
void job_free_inputs(job *j);
void job_free(job *j);

/* Room for input data, which the job then owns. */
void *job_alloc(job *j, size_t size, error *err);

/* The data must lie in the arena of inputs. False if the job already has that input. */
bool job_add_input(job *j, size_t index, const tensor *t);
/* The same, replacing what it has. */
void job_set_input(job *j, size_t index, const tensor *t);
/* NULL if it does not have it. */
tensor *job_find_input(const job *j, size_t index);
/* False if it is already wanted. */
bool job_want_output(job *j, size_t index);
void job_want_all_outputs(job *j);
