#include "server/scheduler/per_core_instances.h"

#include "config/resources.h"
#include "server/event/loop.h"
#include "server/models/registry.h"

#define BACKLOG_TO_ADD (100 * MILLISECOND)
#define QUIET_TO_REMOVE (30 * SECOND)
/* Quicker runs are limited by the front. Slower ones use their threads well, and several at once
 * may need more memory than there is. */
#define QUICKEST_RUN (200 * MICROSECOND)
#define SLOWEST_RUN (500 * MILLISECOND)

/* A session takes up to twice its files, and together they may take a quarter of the memory. */
static bool is_affordable(const model *m) {
    const options *o = m->registry->options;
    return 2 * m->size * o->threads <= (o->memory_limit ? o->memory_limit : memory_budget("")) / 4;
}

/* Requests that are being read or written need cores too. */
static bool is_backlogged(const model *m) {
    return MAX(m->waiting_count + m->running, m->holders) >= m->registry->options->threads;
}

/* Batches gain more, by reading the weights once, unless padding keeps them small. */
static bool may_add(const model *m, uint64_t duration) {
    const device *d = model_first_device(m);
    return !m->dismissed && m->settings.instances == 0 && d && device_is_cpu(d) &&
           m->registry->options->threads > 1 && (!m->batching || m->settings.padding_object) &&
           duration >= QUICKEST_RUN && !m->per_core.too_slow;
}

void per_core_note_run(model *m, uint64_t duration) {
    /* A trial's batch, or a run on one thread, says nothing of how long a request takes. */
    if (m->state != MODEL_READY || m->per_core.active) return;
    m->per_core.too_slow |= duration > SLOWEST_RUN;
    if (!may_add(m, duration)) return;
    m->per_core.backlog =
        is_backlogged(m) ? m->per_core.backlog + duration : m->per_core.backlog / 2;
    if (m->per_core.backlog < BACKLOG_TO_ADD) return;
    m->per_core.backlog = 0;
    m->per_core.active = true;
    m->per_core.needed_at = clock_now();
    if (is_affordable(m)) replicas_add_per_core(m, m->registry->options->threads);
}

bool per_core_are_needed(model *m) {
    if (!m->per_core.active || !is_backlogged(m)) return false;
    m->per_core.needed_at = clock_now();
    LIST_EACH (&m->replicas, replica, link, r)
        if (r->instance.single_threaded && (r->instance.state < INSTANCE_IDLE || r->overrunning))
            return false;
    return CONTAINER_OF(m->replicas.prev, replica, link)->instance.single_threaded;
}

bool per_core_are_wanted(const model *m) {
    return m->per_core.active && clock_now() - m->per_core.needed_at < QUIET_TO_REMOVE;
}
