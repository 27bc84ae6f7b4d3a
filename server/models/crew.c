#include "server/models/crew.h"

#include "config/resources.h"
#include "server/loop.h"
#include "server/models/fleet.h"

#define BACKLOG_TO_HIRE (100 * MILLISECOND)
#define QUIET_TO_DISMISS (30 * SECOND)
/* Quicker runs are limited by the front. Slower ones use their threads well, and several at once
 * may need more memory than there is. */
#define QUICKEST_RUN (200 * MICROSECOND)
#define SLOWEST_RUN (500 * MILLISECOND)

/* A session takes up to twice its files, and a crew may take a quarter of the memory. */
static bool is_affordable(const model *m) {
    const options *o = m->fleet->options;
    return 2 * m->size * o->threads <= (o->memory_limit ? o->memory_limit : memory_budget("")) / 4;
}

/* Requests that are being read or written need cores too. */
static bool is_backlogged(const model *m) {
    return MAX(m->waiting_count + m->running, m->holders) >= m->fleet->options->threads;
}

/* Batches gain more, by reading the weights once, unless padding keeps them small. */
static bool may_hire(const model *m, uint64_t duration) {
    const device *d = model_first_device(m);
    return !m->dismissed && m->settings.instances == 0 && d && device_is_cpu(d) &&
           m->fleet->options->threads > 1 && (!m->batching || m->settings.padding_object) &&
           duration >= QUICKEST_RUN && !m->crew.too_slow;
}

void crew_note_run(model *m, uint64_t duration) {
    /* A trial's batch, or a run on one thread, says nothing of how long a request takes. */
    if (m->state != MODEL_READY || m->crew.hired) return;
    m->crew.too_slow |= duration > SLOWEST_RUN;
    if (!may_hire(m, duration)) return;
    m->crew.backlog = is_backlogged(m) ? m->crew.backlog + duration : m->crew.backlog / 2;
    if (m->crew.backlog < BACKLOG_TO_HIRE) return;
    m->crew.backlog = 0;
    m->crew.hired = true;
    m->crew.needed_at = clock_now();
    if (is_affordable(m)) replicas_add_crew(m, m->fleet->options->threads);
}

bool crew_is_needed(model *m) {
    if (!m->crew.hired || !is_backlogged(m)) return false;
    m->crew.needed_at = clock_now();
    LIST_EACH (&m->replicas, replica, link, r)
        if (r->instance.single_threaded && (r->instance.state < INSTANCE_IDLE || r->overrunning))
            return false;
    return CONTAINER_OF(m->replicas.prev, replica, link)->instance.single_threaded;
}

bool crew_is_wanted(const model *m) {
    return m->crew.hired && clock_now() - m->crew.needed_at < QUIET_TO_DISMISS;
}
