/* Jobs wait here, in the front, where they survive a runner's death. Models take turns; an idle
 * instance takes everything that can share a run, so batches form without a timer. */
#pragma once

#include <uv.h>

#include "server/models/model.h"

typedef struct scheduler {
    list line; /* models with waiting jobs, in the order of their turns */
    uv_prepare_t *before_sleep;
    uv_timer_t *impatience;

    list runs; /* replicas that are running, oldest first */
    uv_timer_t *overseer;

    uint64_t next_look; /* for timeouts.c */
    uv_timer_t *lookout;
} scheduler;

void scheduler_open(scheduler *s);
void scheduler_close(scheduler *s);

/* Fails if the model's queue is full. It reserves nothing. */
bool queue_check_room(const model *m, error *err);
/* Fails likewise. Otherwise `done` is called later, exactly once. */
bool queue_submit(job *j, error *err);

typedef enum cancel_cause { CANCEL_OVERDUE, CANCEL_UNWANTED } cancel_cause;

/* A waiting job is done at once. A running one is done when its run ends: it is interrupted as soon
 * as nobody needs it, and its runner is killed if it ignores that. */
void queue_cancel(job *j, cancel_cause why);

/* The rest is for models/. */

/* Starts what can start: now, or just before the loop next sleeps. */
void queue_dispatch(scheduler *s);
void queue_wake(scheduler *s);
/* Puts jobs back at the head of their model's queue, and ends the ones that nobody wants. */
void queue_retry(model *m, list *jobs);
void queue_fail_all(model *m);
void queue_leave(job *j);
/* `err` is NULL for success. The job must be in no list. */
void queue_end_job(job *j, const error *err);
