#include "server/models/overrun.h"

#include "server/loop.h"
#include "server/models/run.h"

#define LONGEST_TICK (50 * MILLISECOND)

static bool all_overrun(const model *m) {
    LIST_EACH (&m->replicas, replica, link, r)
        if (!r->overrunning && !r->instance.single_threaded) return false;
    return true;
}

static void check_runs(uv_timer_t *timer) {
    fleet *f = timer->data;
    uint64_t now = clock_now(), patience = f->options->timeout / 4;
    LIST_EACH (&f->scheduler.runs, replica, running, r) {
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
    if (!list_empty(&f->scheduler.runs)) overrun_watch(f);
}

void overrun_watch(fleet *f) {
    timer_ensure(f->scheduler.overseer, check_runs,
                 MIN(f->options->timeout / 32, LONGEST_TICK) + 1);
}
