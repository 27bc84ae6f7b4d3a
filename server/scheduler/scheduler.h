/* What the queues of all models share: their line of turns, the runs under way, and the timers. */
#pragma once

#include <uv.h>

#include "server/runners/device_set.h"

typedef struct scheduler scheduler;

struct scheduler {
    /* Its owner's to write. */
    device_set *devices;
    const instance_events *replica_events;
    void (*dispatch)(scheduler *s);
    bool serves_one_model, stopping;

    list line; /* queues with waiting jobs, in the order of their turns */
    uv_prepare_t *before_sleep;
    uv_idle_t *awake;
    uv_timer_t *impatience;

    list runs; /* replicas that are running, oldest first */
    uv_timer_t *overrun_timer;

    uint64_t next_timeout;
    uv_timer_t *timeout_timer;
};

void scheduler_open(scheduler *s);
void scheduler_close(scheduler *s);

/* Has `dispatch` called just before the loop next sleeps. Waiting until then lets every request
 * that this turn of the loop has read join the same batch. */
void scheduler_wake(scheduler *s);
