#include "server/scheduler/tuning.h"

#include "base/clock.h"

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

/* These operators copy a tensor and then write into the copy, and WebGPU's graphs leave copies out.
 * No sample need show it, since the inputs decide where they write. */
static bool may_scatter(const operator_summary *graph) {
    static const char *const types[] = {"Scatter", "ScatterElements", "ScatterND", "TensorScatter"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (operators_include(graph, types[i])) return true;
    return graph->types.count == 0; /* it could not be read */
}

void tuning_init(const deployment *d, site *where) {
    set_shortfall(where, "no shape has been tuned yet");
    if (device_is_cpu(where->device))
        set_ceiling(where, PATH_PLAIN, "the CPU needs no device buffers");
    else if (!d->model->options->device_buffers)
        set_ceiling(where, PATH_PLAIN, "device buffers are off (--device-buffers)");
    else if (d->model->settings.capture == CAPTURE_OFF)
        set_ceiling(where, PATH_BOUND, "capture is off by its settings");
    else if (where->device->provider == PROVIDER_WEBGPU && may_scatter(&d->model->operators))
        set_ceiling(where, PATH_BOUND, "it may scatter, and a replay would keep earlier writes");
    else if (d->model->settings.capture == CAPTURE_ON)
        set_ceiling(where, PATH_CAPTURED, "replays give the answers of plain runs");
    else
        set_ceiling(where, PATH_CAPTURED, "replays give the answers of plain runs, faster");
}

const char *tuning_reason(const site *where) {
    return where->tuning.path == where->tuning.ceiling ? where->tuning.why_ceiling
                                                       : where->tuning.shortfall;
}

static void announce(const deployment *d, const site *where, log_level level) {
    log_write(level, d->model->name, "runs %s on %s: %s", path_names[where->tuning.path],
              where->device->name, tuning_reason(where));
}

void tuning_announce(const deployment *d) {
    for (const site *s = d->sites; s < d->sites + d->site_count; s++)
        if (s->instances > 0 && !device_is_cpu(s->device)) announce(d, s, LOG_INFO);
}

void tuning_restart(replica *r) {
    r->tuning.next_rows = 1;
    r->tuning.asked = false;
    r->tuning.path = PATH_PLAIN;
}

static bool has_sizes_left(const replica *r) {
    return r->site->tuning.ceiling > PATH_PLAIN && r->tuning.next_rows > 0 &&
           r->tuning.next_rows <= r->deployment->tuning.most_rows;
}

/* One at a time, so that the others serve, and a death has one suspect. */
static bool site_is_tuning(const deployment *d, const site *where) {
    LIST_EACH (&d->replicas, replica, link, r)
        if (r->site == where && r->instance.state == INSTANCE_TUNING) return true;
    return false;
}

static void tune(replica *r) {
    const deployment *d = r->deployment;
    tuning_order order = {
        /* Once a graph has been faster, all are kept: each also saves planning for its shape. */
        .must_be_faster =
            d->model->settings.capture == CAPTURE_AUTO && r->site->tuning.path < PATH_CAPTURED,
        .patience = MAX(d->model->options->timeout / 4, LEAST_PATIENCE) + 40 * d->runs.longest};
    if (!r->tuning.asked) {
        order.rows = r->tuning.next_rows;
        order.length = d->model->sample_length;
        r->tuning.next_rows =
            order.rows < d->tuning.most_rows ? MIN(2 * order.rows, d->tuning.most_rows) : 0;
    }
    r->tuning.asked = false;
    instance_tune(&r->instance, &order);
}

void tuning_go_on(deployment *d) {
    if (!d->tuning.started_at || d->state == MODEL_FAILED || d->dismissed || d->scheduler->stopping)
        return;
    bool unfinished = false;
    LIST_EACH (&d->replicas, replica, link, r) {
        unfinished |= has_sizes_left(r) || r->instance.state == INSTANCE_TUNING;
        if ((r->tuning.asked || (has_sizes_left(r) && d->queue.waiting_count == 0)) &&
            instance_is_idle(&r->instance) && !site_is_tuning(d, r->site))
            tune(r);
    }
    if (d->state == MODEL_WARMING &&
        (!unfinished || clock_now() - d->tuning.started_at > TIME_BEFORE_READY))
        deployment_enter(d, MODEL_READY, NULL);
}

void tuning_start(deployment *d, int64_t rows) {
    d->tuning.most_rows = rows;
    d->tuning.started_at = clock_now();
    tuning_go_on(d);
}

void tuning_stop(deployment *d) {
    d->tuning.started_at = 0;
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
    if (rises && r->deployment->state == MODEL_READY) announce(r->deployment, where, LOG_INFO);
}

void tuning_drop(deployment *d, site *where, run_path failed, const char *why) {
    if (failed > where->tuning.ceiling) return;
    set_ceiling(where, (run_path)(failed - 1), why);
    where->tuning.strikes = 0;
    if (d->state == MODEL_READY) announce(d, where, LOG_WARNING);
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
    tuning_drop(r->deployment, where, suspect, why.text);
    return true;
}
