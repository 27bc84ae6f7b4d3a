#include "server/scheduler/overrun.h"

#include "server/event/loop.h"
#include "server/scheduler/run.h"

#define LONGEST_TICK (50 * MILLISECOND)

static bool all_overrun(const model *m) {
    LIST_EACH (&m->replicas, replica, link, r)
        if (!r->overrunning && !r->instance.single_threaded) return false;
    return true;
}

static void check_runs(uv_timer_t *timer) {
    registry *reg = timer->data;
    uint64_t now = clock_now(), patience = reg->options->timeout / 4;
    LIST_EACH (&reg->scheduler.runs, replica, running, r) {
        model *m = r->model;
        if (now - r->started_at < patience) break;
        if (m->state != MODEL_READY) continue;
        if (!r->overrunning) {
            run_give_up_slot(r);
            r->overrunning = true;
            /* Its jobs are then run again one by one. */
            if (r->job_count > 1) instance_cancel(&r->instance, patience / 2);
        }
        if (m->waiting_count > 0 && all_overrun(m)) replicas_add_spare(m);
    }
    if (!list_empty(&reg->scheduler.runs)) overrun_watch(reg);
}

void overrun_watch(registry *reg) {
    timer_ensure(reg->scheduler.overseer, check_runs,
                 MIN(reg->options->timeout / 32, LONGEST_TICK) + 1);
}
