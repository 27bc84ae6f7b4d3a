#include "server/scheduler/queue.h"

#include <assert.h>
#include <inttypes.h>

#include "server/event/loop.h"
#include "server/models/registry.h"
#include "server/scheduler/batching.h"
#include "server/scheduler/bucket.h"
#include "server/scheduler/per_core_instances.h"
#include "server/scheduler/recovery.h"
#include "server/scheduler/run.h"
#include "server/scheduler/timeouts.h"

/* How long a model with nothing running waits for a full device before it runs regardless. */
#define PATIENCE (5 * MILLISECOND)

static const error cancelled = {ERR_CANCELLED, "the request was cancelled"};

void scheduler_open(scheduler *s) {
    list_init(&s->line);
    list_init(&s->runs);
    s->next_look = FOREVER;
    s->lookout = loop_new_timer(s);
    s->impatience = loop_new_timer(s);
    s->overseer = loop_new_timer(CONTAINER_OF(s, registry, scheduler));
    s->before_sleep = loop_new_handle(UV_PREPARE, s);
    uv_prepare_init(uv_default_loop(), s->before_sleep);
}

void scheduler_close(scheduler *s) {
    loop_free_handle(s->lookout);
    loop_free_handle(s->impatience);
    loop_free_handle(s->overseer);
    loop_free_handle(s->before_sleep);
}

static void join_line(model *m) {
    if (list_empty(&m->in_line)) list_append(&m->registry->scheduler.line, &m->in_line);
    queue_wake(&m->registry->scheduler);
}

void queue_leave(job *j) {
    list_remove(&j->link);
    if (--j->model->waiting_count == 0) list_remove(&j->model->in_line);
}

bool queue_check_room(const model *m, error *err) {
    uint64_t limit = m->settings.queue_limit;
    return m->waiting_count < limit ||
           error_set(err, ERR_UNAVAILABLE,
                     "model '%s' is overloaded: its queue is full at %" PRIu64
                     " (--queue-limit); try again shortly",
                     m->name, limit);
}

bool queue_submit(job *j, error *err) {
    assert(on_loop_thread());
    model *m = j->model;
    if (!j->trial && !(model_check_open(m, err) && queue_check_room(m, err))) return false;

    batching_measure(j);
    j->queued_at = clock_now();
    if (j->priority == 0) j->priority = m->settings.priority;
    if (j->patience == 0 && !j->trial) j->patience = m->settings.queue_timeout;
    if (j->patience > 0) timeouts_look_at(&m->registry->scheduler, j->queued_at + j->patience);

    list *before = m->waiting.prev;
    while (before != &m->waiting && CONTAINER_OF(before, job, link)->priority > j->priority)
        before = before->prev;
    list_insert_before(before->next, &j->link);
    m->waiting_count++;
    join_line(m);
    return true;
}

void queue_end_job(job *j, const error *err) {
    j->running_on = NULL;
    if (err) j->error = *err;
    j->done(j);
}

void queue_cancel(job *j, cancel_cause why) {
    j->cancelled = true;
    if (j->running_on) {
        run_cancel(j->running_on, why);
    } else if (!list_empty(&j->link)) {
        queue_leave(j);
        queue_end_job(j, &cancelled);
    }
}

void queue_retry(model *m, list *jobs) {
    list unwanted;
    list_init(&unwanted);
    LIST_EACH (jobs, job, link, j) {
        if (j->cancelled) {
            list_remove(&j->link);
            list_append(&unwanted, &j->link);
        } else {
            j->running_on = NULL;
            m->waiting_count++;
        }
    }
    list_splice(&m->waiting, jobs);
    if (m->waiting_count > 0) join_line(m);

    for (job *j; (j = LIST_FIRST(&unwanted, job, link));) {
        list_remove(&j->link);
        queue_end_job(j, &cancelled);
    }
    if (m->registry->stopping || (m->state >= MODEL_READY && !model_check_open(m, &(error){0})))
        queue_fail_all(m);
}

void queue_fail_all(model *m) {
    error err = {ERR_UNAVAILABLE, "the server is shutting down"};
    if (!m->registry->stopping) model_check_open(m, &err);
    for (job *j; (j = LIST_FIRST(&m->waiting, job, link));) {
        queue_leave(j);
        queue_end_job(j, &err);
    }
}

static void take(replica *r, job *j) {
    queue_leave(j);
    list_append(&r->jobs, &j->link);
    r->job_count++;
    j->running_on = r;
}

static void form_batch(replica *r, job *first) {
    bool has_buckets = !first->trial && !device_is_cpu(r->site->device);
    take(r, first);
    if (batching_allows(first)) {
        int64_t limit = first->trial ? MAX_BATCH : (int64_t)r->model->settings.max_batch;
        if (has_buckets) limit = bucket_limit(r, batching_gather(first, limit, NULL, r));
        batching_gather(first, limit, take, r);
    }
    if (has_buckets) r->filler = bucket_fill(r);
}

/* The idle replica on the least busy device. */
static replica *choose_replica(model *m, const job *j) {
    replica *best = NULL;
    bool per_core = per_core_are_needed(m);
    LIST_EACH (&m->replicas, replica, link, r) {
        if (j->pinned_to ? j->pinned_to != r : r->instance.single_threaded ? !per_core : per_core)
            continue;
        runner_hurry(&r->instance);
        if (m->state == MODEL_FAILED) return NULL;
        if (instance_is_idle(&r->instance) &&
            (!best || r->site->device->running < best->site->device->running))
            best = r;
    }
    return best;
}

static void on_impatience(uv_timer_t *timer);

/* Starts one run, if it can. */
static bool take_turn(model *m, bool may_overbook) {
    job *first = LIST_FIRST(&m->waiting, job, link);
    if (m->exclusive || (recovery_isolates(first) && m->running > 0)) return false;
    replica *r = choose_replica(m, first);
    if (!r) return false;
    if (m->settings.batch_delay > 0 && !first->trial && batching_allows(first) &&
        timeouts_hold_back(m, first, batching_gather(first, MAX_BATCH, NULL, r)))
        return false;

    const device *d = r->site->device;
    if (d->running >= d->slots && !(may_overbook && m->running == 0)) {
        /* Slow or stuck models may hold every slot, and must not hold up this one for long. */
        if (m->running == 0)
            timer_ensure(m->registry->scheduler.impatience, on_impatience, PATIENCE);
        return false;
    }
    m->exclusive = recovery_isolates(first);
    form_batch(r, first);
    run_start(r);
    return true;
}

/* Gives each model in line one turn; those that use it go to the back. Returns whether any did. */
static bool take_turns(scheduler *s, bool may_overbook) {
    bool any = false;
    list to_ask, passed;
    list_init(&to_ask);
    list_init(&passed);
    list_splice(&to_ask, &s->line);
    for (model *m; (m = LIST_FIRST(&to_ask, model, in_line));) {
        list_remove(&m->in_line);
        bool started = take_turn(m, may_overbook && !any);
        any |= started;
        if (m->waiting_count > 0 && list_empty(&m->in_line))
            list_append(started ? &s->line : &passed, &m->in_line);
    }
    list_splice(&s->line, &passed);
    return any;
}

void queue_dispatch(scheduler *s) {
    while (take_turns(s, false))
        continue;
}

static void on_impatience(uv_timer_t *timer) {
    take_turns(timer->data, true);
}

static void before_sleep(uv_prepare_t *handle) {
    uv_prepare_stop(handle);
    queue_dispatch(handle->data);
}

/* Waiting lets every request that this turn of the loop has read join the same batch. */
void queue_wake(scheduler *s) {
    uv_prepare_start(s->before_sleep, before_sleep);
}
