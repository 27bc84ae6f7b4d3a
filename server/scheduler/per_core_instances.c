#include "server/scheduler/per_core_instances.h"

#include "base/clock.h"
#include "config/resources.h"
#include "server/scheduler/replicas.h"

#define BACKLOG_TO_ADD (100 * MILLISECOND)
#define QUIET_TO_REMOVE (30 * SECOND)
/* Quicker runs are limited by the front. Slower ones use their threads well, and several at once
 * may need more memory than there is. */
#define QUICKEST_RUN (200 * MICROSECOND)
#define SLOWEST_RUN (500 * MILLISECOND)

/* A session takes up to twice its files, and together they may take a quarter of the memory. */
static bool is_affordable(const deployment *d) {
    const options *o = d->model->options;
    return 2 * d->model->size * o->threads <=
           (o->memory_limit ? o->memory_limit : memory_budget("")) / 4;
}

/* Requests that are being read or written need cores too. */
static bool is_backlogged(const deployment *d) {
    size_t requests = d->holders - d->sequences;
    return MAX(d->queue.waiting_count + d->runs.count, requests) >= d->model->options->threads;
}

/* Texts and pictures of lines differ in length, so few could share a batch, and a slow one is only
 * a long one. */
static bool reads_text(const deployment *d) {
    return d->model->text.takes_text || d->model->settings.image.task == TASK_OCR;
}

/* Batches gain more, by reading the weights once, unless padding keeps them small. */
static bool may_add(const deployment *d, uint64_t duration) {
    const device *on = deployment_device(d);
    return !d->dismissed && d->model->settings.instances == 0 && on && device_is_cpu(on) &&
           d->model->options->threads > 1 &&
           (!d->batching.on || d->model->settings.padding_object || reads_text(d)) &&
           duration >= QUICKEST_RUN && !d->per_core.too_slow;
}

void per_core_note_run(deployment *d, uint64_t duration) {
    /* A trial's batch, or a run on one thread, says nothing of how long a request takes. */
    if (d->state != MODEL_READY || d->per_core.active) return;
    d->per_core.too_slow |= duration > SLOWEST_RUN && !reads_text(d);
    if (!may_add(d, duration)) return;
    d->per_core.backlog =
        is_backlogged(d) ? d->per_core.backlog + duration : d->per_core.backlog / 2;
    if (d->per_core.backlog < BACKLOG_TO_ADD) return;
    d->per_core.backlog = 0;
    d->per_core.active = true;
    d->per_core.needed_at = clock_now();
    if (is_affordable(d)) replicas_add_per_core(d, d->model->options->threads);
}

bool per_core_are_needed(deployment *d) {
    if (!d->per_core.active || !is_backlogged(d)) return false;
    d->per_core.needed_at = clock_now();
    LIST_EACH (&d->replicas, replica, link, r)
        if (r->instance.single_threaded && (r->instance.state < INSTANCE_IDLE || r->overrunning))
            return false;
    return CONTAINER_OF(d->replicas.prev, replica, link)->instance.single_threaded;
}

void per_core_review(deployment *d) {
    if (clock_now() - d->per_core.needed_at >= QUIET_TO_REMOVE && !replicas_overrun(d))
        d->per_core.active = false;
}
