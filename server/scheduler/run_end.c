#include "server/scheduler/run_end.h"

#include "base/clock.h"
#include "server/scheduler/batching.h"
#include "server/scheduler/dispatch.h"
#include "server/scheduler/per_core_instances.h"
#include "server/scheduler/recovery.h"
#include "server/scheduler/tuning.h"

/* Returns its rows, or 0 for a trial. */
static int64_t count_run(const replica *r, const list *jobs, const outcome *o) {
    deployment *d = r->deployment;
    bool by_rows = d->batching.on || model_has_batch_axis(d->model);
    uint64_t total = 0;
    LIST_EACH (jobs, job, link, j) {
        if (j->trial) return 0;
        uint64_t rows = by_rows ? (uint64_t)MAX(j->rows, 1) : 1;
        stats_count_share(d->stats, rows, &o->times);
        if (!j->continues) stats_count_wait(d->stats, r->started_at - j->queued_at);
        if (!j->continues) queue_note_answer(&d->queue);
        total += rows;
    }
    stats_count_run(d->stats, total, o->path, &o->times);
    return (int64_t)total;
}

static void note_path(replica *r, const job *first, const outcome *o) {
    r->tuning.asked = o->asks_for_tuning;
    if (first->died_on > o->path)
        tuning_drop(r->deployment, r->site, first->died_on,
                    "a request that a plain run answers has ended a runner that had a better path");
}

void run_end(replica *r, outcome *o, const error *err) {
    deployment *d = r->deployment;
    list jobs;
    int64_t filler = r->filler;
    size_t count = run_take_jobs(r, &jobs);
    if (o) note_path(r, LIST_FIRST(&jobs, job, link), o);

    if ((count > 1 || filler > 0) && !(o && batching_can_split(&jobs, filler, o))) {
        /* One job's inputs may be at fault, and the others must neither fail nor see its error. */
        if (o) batching_stop(d);
        LIST_EACH (&jobs, job, link, j)
            j->alone = true;
        deployment_retry(d, &jobs);
        return;
    }
    if (o) {
        recovery_note_success(d);
        run_note_time(d, count_run(r, &jobs, o), o->times.run);
        batching_split(&jobs, count, filler, o);
        run_note_sizes(d, &jobs);
        per_core_note_run(d, o->times.run);
    }
    uint64_t now = clock_now();
    LIST_EACH (&jobs, job, link, j) {
        j->started_at = r->started_at;
        j->ended_at = now;
    }
    tuning_go_on(d);
    /* First give the worker more to do: it would otherwise idle while the replies are written. */
    dispatch_now(d->scheduler);
    for (job *j; (j = LIST_FIRST(&jobs, job, link));) {
        list_remove(&j->link);
        job_end(j, err);
    }
}
