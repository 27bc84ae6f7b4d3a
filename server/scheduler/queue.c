#include "server/scheduler/queue.h"

#include <inttypes.h>

#include "base/clock.h"

void queue_init(queue *q, scheduler *s, const model_info *m) {
    *q = (queue){.scheduler = s, .model = m};
    list_init(&q->places);
    list_init(&q->waiting);
    list_init(&q->in_line);
}

static void join_line(queue *q) {
    if (q->waiting_count == 0 || q->scheduler->stopping) return;
    if (list_empty(&q->in_line)) list_append(&q->scheduler->line, &q->in_line);
    scheduler_wake(q->scheduler);
}

void queue_leave(job *j) {
    queue *q = j->queue;
    q->place_count -= !list_empty(&j->place);
    q->waiting_count -= !list_empty(&j->link);
    list_remove(&j->place);
    list_remove(&j->link);
    if (q->waiting_count == 0) list_remove(&q->in_line);
}

static bool is_full(const queue *q) {
    return q->place_count >= q->model->settings.queue_limit;
}

static void note_arrival(queue *q, uint64_t now) {
    const job *oldest = LIST_FIRST(&q->places, job, place);
    overload_note_arrival(&q->overload, q->place_count, is_full(q),
                          oldest ? now - oldest->arrived_at : 0);
}

/* The oldest that has not asked to go before others. One that is being filled has not said yet. */
static job *job_to_displace(const queue *q) {
    if (!overload_is_on(&q->overload)) return NULL;
    LIST_EACH (&q->places, job, place, j)
        if (list_empty(&j->link) || j->priority >= q->model->settings.priority) return j;
    return NULL;
}

static bool fail_full(const queue *q, error *err) {
    return error_set(err, ERR_UNAVAILABLE,
                     "model '%s' is overloaded: its queue is full at %" PRIu64
                     " (--queue-limit); try again shortly",
                     q->model->name, q->model->settings.queue_limit);
}

bool queue_check_room(queue *q, error *err) {
    if (!is_full(q) || job_to_displace(q)) return true;
    note_arrival(q, clock_now());
    return fail_full(q, err);
}

bool queue_take_place(queue *q, job *j, error *err) {
    if (!queue_check_room(q, err)) return false;
    job *displaced = is_full(q) ? job_to_displace(q) : NULL;
    j->queue = q;
    j->arrived_at = clock_now();
    note_arrival(q, j->arrived_at);
    list_append(&q->places, &j->place);
    q->place_count++;
    if (displaced) {
        queue_leave(displaced);
        fail_full(q, &displaced->error);
        job_end(displaced, NULL);
    }
    return true;
}

static bool goes_before(const job *a, const job *b) {
    if (a->priority != b->priority) return a->priority < b->priority;
    return a->continues && !a->waits_in_turn && !b->continues;
}

void queue_push(queue *q, job *j) {
    j->queue = q;
    j->queued_at = clock_now();
    list *before = q->waiting.prev;
    while (before != &q->waiting && goes_before(j, CONTAINER_OF(before, job, link)))
        before = before->prev;
    list_insert_before(before->next, &j->link);
    q->waiting_count++;
    join_line(q);
}

void queue_put_back(queue *q, list *jobs) {
    list unwanted, places;
    list_init(&unwanted);
    list_init(&places);
    LIST_EACH (jobs, job, link, j) {
        if (j->cancelled) {
            list_remove(&j->link);
            list_append(&unwanted, &j->link);
            continue;
        }
        j->running_on = NULL;
        q->waiting_count++;
        if (j->trial || j->continues) continue;
        list_append(&places, &j->place);
        q->place_count++;
    }
    list_splice(&q->waiting, jobs);
    list_splice(&q->places, &places);
    join_line(q);

    for (job *j; (j = LIST_FIRST(&unwanted, job, link));) {
        list_remove(&j->link);
        job_end(j, &job_cancelled);
    }
}

void queue_note_answer(queue *q) {
    overload_note_answer(&q->overload);
}

void queue_note_loss(const job *j) {
    if (j->arrived_at) overload_note_loss(&j->queue->overload, clock_now() - j->arrived_at);
}

void queue_pause(queue *q) {
    q->pauses++;
}

void queue_resume(queue *q) {
    if (--q->pauses == 0) join_line(q);
}

void queue_let_past_pauses(job *j) {
    j->ignores_pauses = true;
    if (j->queue->pauses > 0) join_line(j->queue);
}

/* The nearest to `from` that may run, toward the newest or back. */
static job *job_beside(const queue *q, const list *from, bool goes_back) {
    for (;;) {
        job *j = list_owner(&q->waiting, goes_back ? from->prev : from->next, offsetof(job, link));
        if (!j || q->pauses == 0 || j->continues || j->ignores_pauses) return j;
        from = &j->link;
    }
}

static bool newest_goes_first(const queue *q) {
    return overload_is_on(&q->overload) && !LIST_FIRST(&q->waiting, job, link)->continues;
}

job *queue_first(const queue *q) {
    job *oldest = job_beside(q, &q->waiting, false);
    if (!oldest || !newest_goes_first(q)) return oldest;
    job *newest = job_beside(q, &q->waiting, true);
    while (newest && newest->priority > oldest->priority)
        newest = job_beside(q, &newest->link, true);
    return newest ? newest : oldest;
}

job *queue_after(const job *j) {
    return job_beside(j->queue, &j->link, newest_goes_first(j->queue));
}
