#include "server/scheduler/tuning.h"

#include "server/event/loop.h"
#include "server/models/registry.h"

/* Past this a model is ready, and its other batch sizes are tuned between requests. */
#define TIME_BEFORE_READY (10 * SECOND)
#define LEAST_PATIENCE (10 * SECOND)

/* As for requests: a death counts twice where the runner named this instance as the cause. */
enum { STRIKES_TO_DROP = 2 };

static void set_ceiling(site *where, run_path ceiling, const char *why) {
    where->tuning.ceiling = ceiling;
    where->tuning.path = MIN(where->tuning.path, ceiling);
    snprintf(where->tuning.why_ceiling, sizeof where->tuning.why_ceiling, "%s", why);
}

static void set_shortfall(site *where, const char *why) {
    snprintf(where->tuning.shortfall, sizeof where->tuning.shortfall, "%s", why);
}

void tuning_init(const model *m, site *where) {
    set_shortfall(where, "no shape has been tuned yet");
    if (device_is_cpu(where->device))
        set_ceiling(where, PATH_PLAIN, "the CPU needs no device buffers");
    else if (!m->registry->options->device_buffers)
        set_ceiling(where, PATH_PLAIN, "device buffers are off (--device-buffers)");
    else if (m->settings.capture == CAPTURE_OFF)
        set_ceiling(where, PATH_BOUND, "capture is off by its settings");
    else if (m->settings.capture == CAPTURE_ON)
        set_ceiling(where, PATH_CAPTURED, "replays give the answers of plain runs");
    else
        set_ceiling(where, PATH_CAPTURED, "replays give the answers of plain runs, faster");
}

const char *tuning_reason(const site *where) {
    return where->tuning.path == where->tuning.ceiling ? where->tuning.why_ceiling
                                                       : where->tuning.shortfall;
}

static void announce(const model *m, const site *where, log_level level) {
    log_write(level, m->name, "runs %s on %s: %s", path_names[where->tuning.path],
              where->device->name, tuning_reason(where));
}

void tuning_announce(const model *m) {
    for (const site *s = m->sites; s < m->sites + m->site_count; s++)
        if (s->instances > 0 && !device_is_cpu(s->device)) announce(m, s, LOG_INFO);
}

void tuning_restart(replica *r) {
    r->tuning.next_rows = 1;
    r->tuning.asked = false;
    r->tuning.path = PATH_PLAIN;
}

static bool has_sizes_left(const replica *r) {
    return r->site->tuning.ceiling > PATH_PLAIN && r->tuning.next_rows > 0 &&
           r->tuning.next_rows <= r->model->tuning.most_rows;
}

/* One at a time, so that the others serve, and a death has one suspect. */
static bool site_is_tuning(const model *m, const site *where) {
    LIST_EACH (&m->replicas, replica, link, r)
        if (r->site == where && r->instance.state == INSTANCE_TUNING) return true;
    return false;
}

static void tune(replica *r) {
    const model *m = r->model;
    tuning_order order = {
        /* Once a graph has been faster, all are kept: each also saves planning for its shape. */
        .must_be_faster =
            m->settings.capture == CAPTURE_AUTO && r->site->tuning.path < PATH_CAPTURED,
        .patience = MAX(m->registry->options->timeout / 4, LEAST_PATIENCE) + 40 * m->longest_run};
    if (!r->tuning.asked) {
        order.rows = r->tuning.next_rows;
        order.length = m->sample_length;
        r->tuning.next_rows =
            order.rows < m->tuning.most_rows ? MIN(2 * order.rows, m->tuning.most_rows) : 0;
    }
    r->tuning.asked = false;
    instance_tune(&r->instance, &order);
}

void tuning_go_on(model *m) {
    if (!m->tuning.started_at || m->state == MODEL_FAILED || m->dismissed || m->registry->stopping)
        return;
    bool unfinished = false;
    LIST_EACH (&m->replicas, replica, link, r) {
        unfinished |= has_sizes_left(r) || r->instance.state == INSTANCE_TUNING;
        if ((r->tuning.asked || (has_sizes_left(r) && m->waiting_count == 0)) &&
            instance_is_idle(&r->instance) && !site_is_tuning(m, r->site))
            tune(r);
    }
    if (m->state == MODEL_WARMING &&
        (!unfinished || clock_now() - m->tuning.started_at > TIME_BEFORE_READY))
        model_note_warm(m);
}

void tuning_start(model *m, int64_t rows) {
    m->tuning.most_rows = rows;
    m->tuning.started_at = clock_now();
    tuning_go_on(m);
}

void tuning_note_result(replica *r, run_path path, const char *why) {
    site *where = r->site;
    if (path == PATH_COUNT) return;
    if (path == PATH_PLAIN) r->tuning.next_rows = 0; /* a larger batch would fare no better */
    r->tuning.path = MAX(r->tuning.path, path);

    run_path best = MIN(path, where->tuning.ceiling);
    bool rises = best > where->tuning.path;
    if (best >= where->tuning.path && *why) set_shortfall(where, why);
    if (rises) where->tuning.path = best;
    if (rises && r->model->state == MODEL_READY) announce(r->model, where, LOG_INFO);
}

void tuning_drop(model *m, site *where, run_path failed, const char *why) {
    if (failed > where->tuning.ceiling) return;
    set_ceiling(where, (run_path)(failed - 1), why);
    where->tuning.strikes = 0;
    if (m->state == MODEL_READY) announce(m, where, LOG_WARNING);
}

/* A session that can capture differs from others from its load on. */
static run_path path_on_trial(const replica *r, instance_state was) {
    const job *first = LIST_FIRST(&r->jobs, job, link);
    if (was == INSTANCE_TUNING || r->instance.proving > PATH_PLAIN)
        return MAX(r->instance.proving, PATH_BOUND);
    bool unproved = r->instance.loaded_for == PATH_CAPTURED && r->site->tuning.path < PATH_CAPTURED;
    return unproved && (was == INSTANCE_LOADING || first->trial) ? PATH_CAPTURED : PATH_PLAIN;
}

bool tuning_takes_blame(replica *r, instance_state was, blame verdict, const char *how) {
    site *where = r->site;
    run_path suspect = path_on_trial(r, was);
    if (suspect == PATH_PLAIN || verdict == BLAME_NOT) return false;
    where->tuning.strikes += verdict == BLAME_MAYBE ? 1 : STRIKES_TO_DROP;
    if (where->tuning.strikes < STRIKES_TO_DROP) return true;

    error why;
    error_format(&why, ERR_INTERNAL, "trying the %s path %s%s", path_names[suspect],
                 verdict == BLAME_STUCK ? "hung its runner" : "ended its runner with ",
                 verdict == BLAME_STUCK ? "" : how);
    tuning_drop(r->model, where, suspect, why.text);
    return true;
}
