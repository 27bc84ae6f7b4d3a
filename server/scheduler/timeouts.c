#include "server/scheduler/timeouts.h"

#include "server/event/loop.h"

/* They still count as waiting, so that one can be cancelled there as it would be in its queue. Also
 * has the timer set for the others. */
static void gather_expired(scheduler *s, list *expired) {
    uint64_t now = clock_now();
    LIST_EACH (&s->line, queue, in_line, q) {
        LIST_EACH (&q->waiting, job, link, j) {
            if (j->patience == 0) continue;
            if (now - j->queued_at < j->patience) {
                timeouts_look_at(s, j->queued_at + j->patience);
                continue;
            }
            list_remove(&j->link);
            list_append(expired, &j->link);
        }
    }
}

static void look(uv_timer_t *timer) {
    scheduler *s = timer->data;
    list expired;
    list_init(&expired);
    s->next_timeout = FOREVER;
    gather_expired(s, &expired);
    /* One at a time, since the end of a job may cancel others of its request. */
    for (job *j; (j = LIST_FIRST(&expired, job, link));) {
        error err;
        error_format(
            &err, ERR_DEADLINE,
            "the request waited in the queue of model '%s' for longer than its timeout of %g ms",
            j->model->name, 1e3 * clock_seconds(j->patience));
        queue_leave(j);
        job_end(j, &err);
    }
    scheduler_wake(s);
}

void timeouts_look_at(scheduler *s, uint64_t time) {
    if (time >= s->next_timeout) return;
    uint64_t now = clock_now();
    s->next_timeout = time;
    timer_once(s->timeout_timer, look, time > now ? time - now : 1);
}

bool timeouts_hold_back(const job *first, int64_t rows) {
    const model_settings *s = &first->model->settings;
    uint64_t until = first->queued_at + s->batch_delay;
    if ((uint64_t)rows >= (s->batch_wanted ? MIN(s->batch_wanted, s->max_batch) : s->max_batch) ||
        clock_now() >= until)
        return false;
    timeouts_look_at(first->queue->scheduler, until);
    return true;
}
