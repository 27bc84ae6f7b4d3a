/* Inputs for one model and, once they have run, the outputs. Fill it on any one thread; from its
 * submission until `done` it belongs to the scheduler. */
#pragma once

#include "base/list.h"
#include "config/model_info.h"
#include "server/runners/outcome.h"

typedef struct job job;

typedef struct job_events {
    /* Asked, on the thread that fills it, before inputs are allocated. May be NULL. */
    bool (*charge)(job *j, size_t size, error *err);
    void (*done)(job *j);
} job_events;

struct job {
    const model_info *model;
    const job_events *events;
    shared_arena *arena;

    /* In rising order of index, which is the place in the model's signature. */
    struct job_input {
        size_t index;
        tensor tensor;
    } *inputs;
    size_t input_count;
    size_t *wanted; /* indices of outputs */
    size_t output_count;
    bool wants_best; /* the runner reduces each of them, as base/best_score.h says */
    buffer blocks;   /* the spans that it owns in the arena */
    size_t bytes;

    bool trial;             /* made up by us, so left out of limits and statistics */
    bool continues;         /* its request has run before, so it neither waits in turn nor counts */
    bool waits_in_turn;     /* though it continues, as one of very many */
    bool ignores_pauses;    /* whoever paused the queue may be waiting for its request to end */
    bool alone;             /* never merged with others */
    bool takes_any_outputs; /* `wanted` may be reordered and added to, so that it can share a run */
    struct replica *pinned_to; /* or NULL for any */
    uint64_t priority;         /* 1 is the most urgent; 0 is the model's usual */
    uint64_t patience;         /* how long it may wait in the queue; 0 is the model's usual */

    /* When done: an error, or outputs in the order of `wanted`. They lie in the outcome, in
     * `copied`, or, for an ensemble, in `output_blocks`. */
    error error;
    tensor *outputs;
    outcome *outcome;
    char *copied;
    buffer output_blocks;          /* spans in the arena of inputs */
    const line_list **labels;      /* an ensemble's, for each output; else NULL */
    size_t batched_with;           /* how many jobs its run had */
    uint64_t started_at, ended_at; /* of that run; 0 if there was none */

    /* The scheduler's. */
    struct queue *queue;
    list place; /* among those that count against the queue's limit */
    list link;  /* among those that are ready to run, or in a batch */
    struct replica *running_on;
    int64_t rows;   /* 0 if it cannot be merged */
    int64_t length; /* of its padded axes, or 0 */
    uint64_t arrived_at, queued_at;
    unsigned strikes; /* runners that died with it under suspicion */
    run_path died_on; /* the best that such a runner may have taken for it */
    bool cancelled;
};

extern const error job_cancelled;

void job_init(job *j, const model_info *m, shared_arena *inputs, const job_events *events);
/* For the scheduler. `err` is NULL for success. The job must be in no list. */
void job_end(job *j, const error *err);
/* On the loop thread. Each accepts being called again. */
void job_free_inputs(job *j);
void job_free_outputs(job *j);
void job_free(job *j);

/* Room for input data, which the job then owns. */
void *job_alloc(job *j, size_t size, error *err);

/* The data must lie in the arena of inputs. False if the job already has that input. */
bool job_add_input(job *j, size_t index, const tensor *t);
/* The same, replacing what it has. */
void job_set_input(job *j, size_t index, const tensor *t);
/* NULL if it does not have it. */
tensor *job_find_input(const job *j, size_t index);
/* To a job that has none. */
void job_move_inputs(job *from, job *to);

/* Makes a job that has been filled, and has no place, one for another loading of its model. */
bool job_change_model(job *j, const model_info *to, error *err);

/* Its `n`th output in the shape that clients see, and the names of its classes. */
tensor job_output_on_wire(const job *j, size_t n);
const line_list *job_output_labels(const job *j, size_t n);
size_t job_output_bytes(const job *j);
/* Whether a reply may borrow them for as long as its reader takes. A batch's outputs are freed only
 * together, so that keeps its neighbours' too, or a sequence's state, for which nobody is charged
 * any more. */
bool job_may_lend_outputs(const job *j);
bool job_wants_output(const job *j, size_t index);
/* False if it is already wanted. */
bool job_want_output(job *j, size_t index);
void job_want_all_outputs(job *j);
