#include "server/models/model.h"

#include <stdlib.h>

#include "server/loop.h"
#include "server/models/fleet.h"
#include "server/models/proof.h"
#include "server/models/recovery.h"
#include "server/models/run.h"

static replica *replica_of(instance *i) {
    return CONTAINER_OF(i, replica, instance);
}

static void settle(model *m, model_state state) {
    m->fleet->unsettled -= m->state < MODEL_READY;
    m->fleet->failed += state == MODEL_FAILED;
    m->state = state;
}

void model_note_warm(model *m) {
    if (m->state != MODEL_WARMING || m->fleet->stopping) return;
    settle(m, MODEL_READY);
    log_write(LOG_INFO, m->name,
              "is ready after %.0f ms: version %s, %zu instance%s on %s, "
              "batching %s (%s)",
              1e3 * clock_seconds(clock_now() - m->created_at), m->version, m->replica_count,
              plural(m->replica_count), m->replicas[0].device->name, m->batching ? "on" : "off",
              m->batching_reason);
}

void model_stop(model *m) {
    proof_abandon(m->proof);
    for (size_t i = 0; i < m->replica_count; i++) {
        runner *apart = m->replicas[i].apart;
        m->replicas[i].apart = NULL;
        runner_stop(apart);
    }
}

void model_fail(model *m, const error *err) {
    if (m->state == MODEL_FAILED || m->fleet->stopping) return;
    m->failure = *err;
    settle(m, MODEL_FAILED);
    log_write(LOG_ERROR, m->name, "failed to load: %s", err->text);

    for (size_t i = 0; i < m->replica_count; i++)
        if (m->replicas[i].instance.state != INSTANCE_RUNNING)
            runner_detach(&m->replicas[i].instance);
    model_stop(m);
    queue_fail_all(m);
}

static bool all_loaded(const model *m) {
    for (size_t i = 0; i < m->replica_count; i++)
        if (m->replicas[i].instance.state < INSTANCE_IDLE) return false;
    return true;
}

static void on_load_failed(instance *i, const error *cause) {
    error err = *cause;
    error_prepend(&err, "%s", i->path);
    model_fail(replica_of(i)->model, &err);
}

static void on_loaded(instance *i, signature *s) {
    model *m = replica_of(i)->model;
    m->load_strikes = 0;
    if (!m->signature.outputs.items) {
        m->signature = *s;
    } else {
        /* Requests were checked against the old one, and name its tensors by position. */
        bool same = signature_equal(s, &m->signature);
        signature_free(s);
        if (!same)
            on_load_failed(i,
                           &(error){ERR_INVALID, "its inputs or outputs have changed since it was "
                                                 "first loaded; restart inferd"});
    }
    if (m->state == MODEL_LOADING && all_loaded(m) && !m->fleet->stopping) {
        m->state = MODEL_WARMING;
        proof_start(m);
    }
    queue_wake(&m->fleet->scheduler);
}

static void on_finished(instance *i, outcome *o, const error *err) {
    run_finish(replica_of(i), o, err);
}

static void on_lost(instance *i, instance_state was, blame verdict, const char *how) {
    (was == INSTANCE_RUNNING ? recover_run : recover_load)(replica_of(i), verdict, how);
}

static void create_replicas(model *m) {
    static const instance_events events = {on_loaded, on_load_failed, on_finished, on_lost};
    const fleet *f = m->fleet;
    size_t count = m->settings.instances * f->device_count;
    m->replicas = xcalloc(count, sizeof *m->replicas);
    for (; m->replica_count < count; m->replica_count++) {
        replica *r = &m->replicas[m->replica_count];
        *r = (replica){.model = m, .device = &f->devices[m->replica_count % f->device_count]};
        instance_init(&r->instance, &events, m->name, m->source->file);
        list_init(&r->jobs);
    }
    for (size_t i = 0; i < count && m->state != MODEL_FAILED; i++)
        runner_attach(m->replicas[i].device->shared, &m->replicas[i].instance);
}

static bool check_file(const model_source *source, error *err) {
    return source->file || error_set(err, ERR_INVALID,
                                     "no version folder of %s holds a model.onnx "
                                     "or a model.ort",
                                     source->folder);
}

model *model_create(fleet *f, const model_source *source) {
    model *m = xmalloc(sizeof *m);
    *m = (model){.fleet = f,
                 .name = source->name,
                 .version = source->version,
                 .source = source,
                 .created_at = clock_now()};
    list_init(&m->waiting);
    list_init(&m->in_line);
    f->unsettled++;

    error err;
    if (check_file(source, &err) &&
        model_settings_read(source->folder, f->options, &m->settings, &err))
        create_replicas(m);
    else
        model_fail(m, &err);
    return m;
}

void model_destroy(model *m) {
    model_settings_free(&m->settings);
    signature_free(&m->signature);
    stats_free(&m->stats);
    free(m->replicas);
    free(m);
}

bool model_check_ready(const model *m, error *err) {
    if (m->state == MODEL_FAILED)
        return error_set(err, ERR_UNAVAILABLE, "model '%s' failed to load: %s", m->name,
                         m->failure.text);
    if (m->state != MODEL_READY)
        return error_set(err, ERR_UNAVAILABLE, "model '%s' is still loading", m->name);

    const char *why = "it has stopped";
    for (size_t i = 0; i < m->replica_count; i++) {
        const runner *r = m->replicas[i].instance.runner;
        if (r && !runner_failure(r)) return true;
        if (r) why = runner_failure(r)->text;
    }
    return error_set(err, ERR_UNAVAILABLE, "model '%s' has no runner: %s", m->name, why);
}

bool model_has_batch_axis(const model *m) {
    if (m->rows_coupled || !signature_has_rows(&m->signature)) return false;
    /* With only one axis, Triton's config would have no dimensions left to list. */
    for (size_t i = 0; i < m->signature.inputs.count; i++) {
        const tensor_spec *spec = &m->signature.inputs.items[i];
        if (spec->presence == OPTIONAL || (spec->presence == REQUIRED && spec->shape.rank < 2))
            return false;
    }
    return true;
}
