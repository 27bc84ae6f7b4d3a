#include "server/scheduler/dispatch.h"

#include <assert.h>

#include "server/event/loop.h"
#include "server/scheduler/batching.h"
#include "server/scheduler/bucket.h"
#include "server/scheduler/overrun.h"
#include "server/scheduler/per_core_instances.h"
#include "server/scheduler/recovery.h"
#include "server/scheduler/timeouts.h"

/* How long a model with nothing running waits for a full device before it runs regardless. */
#define PATIENCE (5 * MILLISECOND)

bool dispatch_submit(deployment *d, job *j, error *err) {
    assert(on_loop_thread());
    bool needs_place = !j->trial && !j->continues && list_empty(&j->place);
    if ((!j->trial && !deployment_check_open(d, err)) ||
        (needs_place && !queue_take_place(&d->queue, j, err)))
        return false;

    batching_measure(j);
    if (j->priority == 0) j->priority = d->model->settings.priority;
    if (j->patience == 0 && !j->trial && !j->continues)
        j->patience = d->model->settings.queue_timeout;
    queue_push(&d->queue, j);
    if (j->patience > 0) timeouts_look_at(d->scheduler, j->queued_at + j->patience);
    return true;
}

void dispatch_cancel(job *j, cancel_cause why) {
    j->cancelled = true;
    if (j->running_on) {
        run_cancel(j->running_on, why);
    } else if (!list_empty(&j->link) || !list_empty(&j->place)) {
        queue_leave(j);
        job_end(j, &job_cancelled);
    }
}

static void take(replica *r, job *j) {
    queue_leave(j);
    list_append(&r->jobs, &j->link);
    r->job_count++;
    j->running_on = r;
}

/* Or the first core would take all of a list's texts, and leave the others idle. */
static int64_t share_of_one_core(const deployment *d) {
    size_t idle = 0;
    LIST_EACH (&d->replicas, replica, link, r)
        idle += r->instance.single_threaded && instance_is_idle(&r->instance);
    return (int64_t)((d->queue.waiting_count - 1) / MAX(idle, 1) + 1);
}

static void form_batch(replica *r, job *first) {
    bool has_buckets = !first->trial && !device_is_cpu(r->site->device);
    int64_t limit = first->trial ? MAX_BATCH : (int64_t)r->deployment->model->settings.max_batch;
    if (!batching_allows(r->deployment, first))
        limit = 0;
    else if (has_buckets)
        limit = bucket_limit(r, batching_gather(first, limit, NULL, r));
    else if (r->instance.single_threaded && first->model->text.takes_text)
        limit = MIN(limit, first->rows * share_of_one_core(r->deployment));
    batching_gather(first, limit, take, r);
    if (has_buckets) r->filler = bucket_fill(r);
}

/* The idle replica on the least busy device. */
static replica *choose_replica(deployment *d, const job *j) {
    replica *best = NULL;
    bool per_core = per_core_are_needed(d);
    LIST_EACH (&d->replicas, replica, link, r) {
        if (j->pinned_to ? j->pinned_to != r : r->instance.single_threaded ? !per_core : per_core)
            continue;
        runner_hurry(&r->instance);
        if (d->state == MODEL_FAILED) return NULL;
        if (instance_is_idle(&r->instance) &&
            (!best || r->site->device->running < best->site->device->running))
            best = r;
    }
    return best;
}

static void on_impatience(uv_timer_t *timer);

/* Starts one run, if it can. */
static bool take_turn(deployment *d, bool may_overbook) {
    job *first = queue_first(&d->queue);
    if (!first || d->runs.exclusive || (recovery_isolates(first) && d->runs.count > 0))
        return false;
    replica *r = choose_replica(d, first);
    if (!r) return false;
    if (d->model->settings.batch_delay > 0 && !first->trial && batching_allows(d, first) &&
        timeouts_hold_back(first, batching_gather(first, MAX_BATCH, NULL, r)))
        return false;

    const device *on = r->site->device;
    if (on->running >= on->slots && !(may_overbook && d->runs.count == 0)) {
        /* Slow or stuck models may hold every slot, and must not hold up this one for long. */
        if (d->runs.count == 0) timer_ensure(d->scheduler->impatience, on_impatience, PATIENCE);
        return false;
    }
    form_batch(r, first);
    overrun_watch(d->scheduler);
    run_start(r, recovery_isolates(first));
    return true;
}

/* Gives each model in line one turn; those that use it go to the back. Returns whether any did. */
static bool take_turns(scheduler *s, bool may_overbook) {
    bool any = false;
    list to_ask, passed;
    list_init(&to_ask);
    list_init(&passed);
    list_splice(&to_ask, &s->line);
    for (queue *q; (q = LIST_FIRST(&to_ask, queue, in_line));) {
        list_remove(&q->in_line);
        bool started = take_turn(CONTAINER_OF(q, deployment, queue), may_overbook && !any);
        any |= started;
        if (q->waiting_count > 0 && list_empty(&q->in_line))
            list_append(started ? &s->line : &passed, &q->in_line);
    }
    list_splice(&s->line, &passed);
    return any;
}

void dispatch_now(scheduler *s) {
    while (take_turns(s, false))
        continue;
}

static void on_impatience(uv_timer_t *timer) {
    take_turns(timer->data, true);
}
