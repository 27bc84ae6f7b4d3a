#include "server/scheduler/overrun.h"

#include "server/event/loop.h"
#include "server/scheduler/replicas.h"
#include "server/scheduler/run.h"

#define LONGEST_TICK (50 * MILLISECOND)

static bool all_overrun(const deployment *d) {
    LIST_EACH (&d->replicas, replica, link, r)
        if (!r->overrunning && !r->instance.single_threaded) return false;
    return true;
}

static void check_runs(uv_timer_t *timer) {
    scheduler *s = timer->data;
    uint64_t now = clock_now(), patience = s->devices->options->timeout / 4;
    LIST_EACH (&s->runs, replica, running, r) {
        deployment *d = r->deployment;
        if (now - r->started_at < patience) break;
        if (d->state != MODEL_READY) continue;
        if (!r->overrunning) {
            run_give_up_slot(r);
            r->overrunning = true;
            /* Its jobs are then run again one by one. */
            if (r->job_count > 1) instance_cancel(&r->instance, patience / 2);
        }
        if (d->queue.waiting_count > 0 && all_overrun(d)) replicas_add_spare(d);
    }
    if (!list_empty(&s->runs)) overrun_watch(s);
}

void overrun_watch(scheduler *s) {
    timer_ensure(s->overrun_timer, check_runs,
                 MIN(s->devices->options->timeout / 32, LONGEST_TICK) + 1);
}
