#include "server/scheduler/timeouts.h"

#include "server/event/loop.h"

/* Also has the timer set for those before it. */
static job *find_expired(scheduler *s, uint64_t now) {
    LIST_EACH (&s->line, queue, in_line, q) {
        LIST_EACH (&q->waiting, job, link, j) {
            if (j->patience == 0) continue;
            if (now - j->queued_at >= j->patience) return j;
            timeouts_look_at(s, j->queued_at + j->patience);
        }
    }
    return NULL;
}

static void look(uv_timer_t *timer) {
    scheduler *s = timer->data;
    s->next_timeout = FOREVER;
    /* One at a time, since the end of a job may cancel others of its request, and queue more. */
    for (job *j; (j = find_expired(s, clock_now()));) {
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
