/* One request, whatever its protocol, from its first byte until its reply has been read. It owns
 * the deadline, what it is charged, and its jobs, of which it may run many, on several models.
 *
 * Its work is a chain of steps. Each function that names a `next` step calls that on the loop,
 * perhaps before it returns; or else the request fails, and no step follows. So after such a call,
 * or after request_fail(), touch the request no more. */
#pragma once

#include <stdatomic.h>

#include "server/event/waiter.h"
#include "server/inference/lane.h"
#include "server/inference/sequence_table.h"
#include "server/inference/upload.h"
#include "server/models/registry.h"

/* What all requests share. */
typedef struct request_core {
    registry *registry;
    lane_set lanes;
    sequence_table sequences;
    budget others; /* for requests that run no model, which inference must not shut out */
    share all_others;
    uint64_t timeout; /* or FOREVER */
    list open;        /* requests with no answer yet, oldest first */
    list uploads;     /* that are moving */
    uv_timer_t *deadline;
    size_t unpaid_outputs; /* ensemble_account.c's */

    /* Whoever opens the core may set these, and then closes them after it. NULL is off. */
    struct region_table *regions;
    struct tracer *tracer;
} request_core;

typedef struct request request;

typedef void request_step(request *r);
/* A part of a chain, which goes on with `next`. */
typedef void request_runner(request *r, request_step *next);
/* May be on a pool thread, so it touches only the request and its models' `info`. */
typedef bool request_work(request *r, error *err);

typedef struct request_events {
    /* Tell the client. A thread or a runner may still be using the request's memory. */
    void (*failed)(request *r, const error *err);
    /* Nothing is any more: free what the request is part of. */
    void (*freed)(request *r);
} request_events;

typedef struct request_job {
    job job;
    request *request;
    model *model;
    list link;
    bool is_out; /* the scheduler has it, or keeps a place for it */
    bool tolerates_refusal;
} request_job;

struct request {
    request_core *core;
    uint64_t began_at, received_at; /* the latter is 0 until all of it has arrived */
    /* A transport sets these two as soon as it can. */
    uint64_t caller;     /* stands for its API key; see regions.h */
    struct trace *trace; /* NULL unless it is traced */
    buffer model_name;
    char model_version[24]; /* "" if it names none */
    model *model;           /* NULL until it is found */
    step_set *steps;        /* that model's, if it is a pipeline */
    /* The first, for that model, if the request runs it. A pipeline's has a place in the pipeline's
     * own queue, but never goes to an instance. */
    job *job;
    /* Others may be waiting for it, or its parent, to give up room that it has waited for or a
     * place at an ensemble's gate. So their pauses must not stop its jobs. */
    bool has_room, holds_gate;
    /* sequence.c's: called as it succeeds, with ERR_NONE, or fails. May be NULL. */
    void (*on_end)(request *r, error_kind ending);

    /* Private. */
    const request_events *events;
    bool runs_model, has_run, pauses_queue, worked;
    atomic_bool is_over;
    size_t holds; /* one until the answer is read, and one for each step or job that is out */
    list link;    /* among the open requests, or its parent's children */
    request *parent;
    list children; /* that have no answer yet */
    bool child_failed;
    run_times times; /* of its jobs and its children's */
    lane *lane;
    charge bytes, pixels;
    upload upload;

    request_step *next, *with_model;
    request_work *work;
    error error;
    lane_step in_pool;
    waiter waiter;

    request_job first;
    list jobs;
    size_t jobs_running;
    list attachments;
};

/* `timeout` is each request's, from its beginning to its answer. */
void request_core_open(request_core *core, registry *reg, const options *o, uint64_t timeout);
/* Fails every request that has no answer, and runs the loop until none is in the pool. */
void request_core_stop(request_core *core, const error *why);
/* Close the registry first, since runners may still have jobs. */
void request_core_close(request_core *core);

/* One that `runs_model` is charged to --queue-bytes, and counts in its model's statistics. */
void request_begin(request *r, request_core *core, const request_events *events, bool runs_model);
/* Holds the model that it is addressed to, and with a pipeline, its steps as they are now. */
void request_use_model(request *r, model *m);
/* Moves it, with its first job filled, to another loading of its model, which is no pipeline. */
bool request_change_model(request *r, model *m, error *err);
/* Begins a request to one of a pipeline's steps, whose chain runs beside its parent's. It fails if
 * the parent does, and may use the parent's memory until it is freed. The parent can succeed only
 * after that. */
void request_begin_child(request *r, request *parent, const bound_step *step,
                         const request_events *events);
/* Zeroed memory for a step's own use. `clear` empties it when the request is freed, and must not
 * look at the model: that may have been unloaded while a large reply was read. */
void *request_attach(request *r, size_t size, void (*clear)(void *));
/* What was attached with that function. */
void *request_attachment(const request *r, void (*clear)(void *));

/* It has its answer, and keeps only `held` bytes until request_release() says that it is read. */
void request_succeed(request *r, size_t held);
void request_release(request *r);
/* Keeps it from being freed, should it fail meanwhile, until request_take_back(). That returns
 * whether it is still there, and wanted. */
void request_hold(request *r);
bool request_take_back(request *r);
/* At any moment; only the first call counts. Its work stops at the next step. */
void request_fail(request *r, const error *err);

/* For work that is long: whether it is no longer wanted. */
static inline bool request_is_over(const request *r) {
    return atomic_load_explicit(&r->is_over, memory_order_relaxed);
}
/* Fails if so. */
static inline bool request_check_wanted(const request *r, error *err) {
    if (!request_is_over(r)) return true;
    *err = job_cancelled;
    return false;
}

/* Steps. */

#define ALWAYS_HEAVY SIZE_MAX
/* Copying is this many times quicker than the parsing that request_do() goes by. */
enum { COPY_SPEED = 16 };

/* Does work on `size` bytes: at once if that is quicker than asking the pool. */
void request_do(request *r, size_t size, request_work *work, request_step *next);
/* Waits in `line` until waiters_wake() is called on it. */
void request_wait(request *r, list *line, request_step *next);

/* Memory. The first four are for any thread that is doing the request's work. */

size_t request_charged(const request *r);
bool request_check_room(const request *r, size_t more, error *err);
bool request_charge(request *r, size_t more, error *err);
void request_refund(request *r, size_t less);
/* For each piece of a body whose length was declared. Fails early if the rest will not fit. */
bool request_note_upload(request *r, size_t arrived, size_t declared, error *err);
/* Waits until it can be charged `size` in all, for outputs and a reply. Its model starts no other
 * request meanwhile, or outputs would pile up, except those that have been given room. */
void request_await_room(request *r, size_t size, request_step *next);
/* The same for a child whose parent is to be charged, and will then wake `line`. */
void request_await_parents_room(request *r, list *line, request_step *next);
/* Fails if it would have to wait for that much. */
bool request_check_wait(const request *r, size_t size, error *err);
/* Waits for its share of --image-memory, which also pays for the inputs that it and its children
 * then make. */
void request_await_pixels(request *r, size_t size, request_step *next);
void request_set_pixels(request *r, size_t size);
/* So that it waits in turn for its next share. */
void request_release_pixels(request *r);

/* Jobs. */

/* Has the first job take its place in the queue before any work is spent on it. Accepts being
 * called again. */
bool request_take_place(request *r, error *err);
/* For a first job that will not run after all. Accepts one that has no place. */
void request_give_up_place(request *r);
/* Another job, which lasts until the request is freed, or drops it when it is done. One for a
 * pipeline's step counts as a request of that model. */
job *request_add_job(request *r, model *m);
void request_drop_job(job *j);
/* If the model refuses this job's inputs, the request goes on, and finds that in its `error`. */
void request_tolerate_refusal(job *j);
/* Runs these jobs side by side, and frees their inputs. If one fails, the request does. */
void request_run_jobs(request *r, job *const *jobs, size_t count, request_step *next);

/* Private: request_jobs.c's part in a request's beginning and in its success. */

job *request_init_job(request *r, request_job *j, model *m);
void request_count_jobs(request *r);
