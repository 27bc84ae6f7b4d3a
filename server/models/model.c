#include "server/models/model.h"

#include <inttypes.h>

#include "config/padding.h"
#include "server/event/loop.h"
#include "server/models/batching_proof.h"
#include "server/models/registry.h"
#include "server/scheduler/recovery.h"
#include "server/scheduler/run.h"
#include "server/scheduler/tuning.h"

static replica *replica_of(instance *i) {
    return CONTAINER_OF(i, replica, instance);
}

static void settle(model *m, model_state state) {
    registry_review_soon(m->registry);
    m->state = state;
}

static void put_sites(buffer *out, const model *m) {
    for (const site *s = m->sites; s < m->sites + m->site_count; s++) {
        if (s->instances == 0) continue;
        buffer_printf(out, "%zu instance%s on %s", s->instances, plural(s->instances),
                      s->device->name);
        if (!device_is_cpu(s->device))
            buffer_printf(out, " (%" PRIu64 " of %" PRIu64 " nodes on the CPU)",
                          s->placement.cpu_nodes, s->placement.nodes);
        buffer_puts(out, ", ");
    }
}

void model_note_warm(model *m) {
    if (m->state != MODEL_WARMING || m->dismissed || m->registry->stopping) return;
    m->load_time = clock_now() - m->created_at;
    settle(m, MODEL_READY);
    buffer sites = {0};
    put_sites(&sites, m);
    log_write(LOG_INFO, m->name, "is ready after %.0f ms: version %s, %sbatching %s (%s)",
              1e3 * clock_seconds(m->load_time), m->version, buffer_text(&sites),
              m->batching ? "on" : "off", m->batching_reason);
    buffer_free(&sites);
    tuning_announce(m);

    const site *first = LIST_FIRST(&m->replicas, replica, link)->site;
    if (first->placement.nodes > 0 && first->placement.cpu_nodes == first->placement.nodes)
        log_write(LOG_WARNING, m->name, "runs wholly on the CPU: %s took none of its nodes",
                  first->device->name);
}

void model_fail(model *m, const error *err) {
    if (m->state == MODEL_FAILED || m->registry->stopping) return;
    m->failure = *err;
    settle(m, MODEL_FAILED);
    log_write(LOG_ERROR, m->name, "failed to load: %s", err->text);
    batching_proof_abandon(m->proof);
    replicas_retire_all(m);
    queue_fail_all(m);
}

static bool all_loaded(const model *m) {
    LIST_EACH (&m->replicas, replica, link, r)
        if (r->instance.state < INSTANCE_IDLE) return false;
    return true;
}

static void on_load_failed(instance *i, const error *cause) {
    error err = *cause;
    error_prepend(&err, "%s", replica_of(i)->model->source.file);
    recover_failed_load(replica_of(i), &err);
}

static void learn_signature(model *m, const signature *s) {
    error err;
    m->signature = *s;
    signature_copy(s, &m->wire);
    recipe_work_out(&m->signature, m->source.folder, &m->settings, &m->recipe);
    if (m->recipe.problem.kind == ERR_UNAVAILABLE) /* its hub files could not be opened just now */
        model_fail(m, &m->recipe.problem);
    else if (!triton_shape_signature(&m->settings.triton, &m->wire, &err) ||
             (m->settings.padding_object &&
              !padding_apply(m->settings.padding_object, &m->signature, &err)))
        model_fail(m, &err);
    else if (m->settings.image_object && m->recipe.problem.kind != ERR_NONE)
        log_write(LOG_WARNING, m->name, "has image settings, but %s", m->recipe.problem.text);
    else if (!m->recipe.takes_images && image_origin(&m->settings.image, "layout"))
        log_write(LOG_WARNING, m->name, "has an input for images, but %s", m->recipe.problem.text);
}

static void on_loaded(instance *i, signature *s, node_count nodes) {
    model *m = replica_of(i)->model;
    replica_of(i)->site->placement = nodes;
    m->load_strikes = 0;
    tuning_restart(replica_of(i));
    if (!m->signature.outputs.items) {
        learn_signature(m, s);
    } else {
        /* Requests were checked against the old one, and name its tensors by position. */
        bool same = signature_equal(s, &m->signature);
        signature_free(s);
        if (!same)
            on_load_failed(i, &(error){ERR_INVALID, "its inputs or outputs have changed since it "
                                                    "was first loaded"});
    }
    if (m->state == MODEL_LOADING && all_loaded(m) && !m->registry->stopping) {
        m->state = MODEL_WARMING;
        batching_proof_start(m);
    }
    tuning_go_on(m);
    queue_wake(&m->registry->scheduler);
}

static void on_finished(instance *i, outcome *o, const error *err) {
    run_finish(replica_of(i), o, err);
}

static void on_tuned(instance *i, run_path path, const char *why) {
    model *m = replica_of(i)->model;
    tuning_note_result(replica_of(i), path, why);
    tuning_go_on(m);
    queue_wake(&m->registry->scheduler);
}

static void on_dropped(instance *i, run_path failed, const char *why) {
    tuning_drop(replica_of(i)->model, replica_of(i)->site, failed, why);
}

static void on_renewed(instance *i) {
    tuning_restart(replica_of(i));
}

static void on_lost(instance *i, instance_state was, blame verdict, const char *how) {
    if (tuning_takes_blame(replica_of(i), was, verdict, how)) verdict = BLAME_NOT;
    if (was == INSTANCE_RUNNING) recover_run(replica_of(i), verdict, how);
    if (was == INSTANCE_LOADING) recover_load(replica_of(i), verdict, how);
}

static void on_stranded(instance *i, const error *why) {
    model *m = replica_of(i)->model;
    if (m->state < MODEL_READY)
        model_fail(m, why);
    else if (!model_check_open(m, &(error){0}))
        queue_fail_all(m);
}

const instance_events model_events = {.loaded = on_loaded,
                                      .load_failed = on_load_failed,
                                      .finished = on_finished,
                                      .tuned = on_tuned,
                                      .dropped = on_dropped,
                                      .renewed = on_renewed,
                                      .lost = on_lost,
                                      .stranded = on_stranded};

bool model_check_open(const model *m, error *err) {
    if (m->state == MODEL_FAILED)
        return error_set(err, ERR_UNAVAILABLE, "model '%s' failed to load: %s", m->name,
                         m->failure.text);
    if (m->state != MODEL_READY)
        return error_set(err, ERR_UNAVAILABLE, "model '%s' is still loading", m->name);

    const char *why = "it has stopped";
    LIST_EACH (&m->replicas, replica, link, each) {
        const runner *r = each->instance.runner;
        if (r && !runner_failure(r)) return true;
        if (r) why = runner_failure(r)->text;
    }
    const device *d = model_first_device(m);
    return error_set(err, ERR_UNAVAILABLE, "model '%s' has no working device: %s: %s", m->name,
                     d ? d->name : "none", why);
}

bool model_check_ready(const model *m, error *err) {
    if (!model_check_open(m, err)) return false;
    LIST_EACH (&m->replicas, replica, link, r)
        if (r->instance.runner && runner_is_sound(r->instance.runner)) return true;
    return error_set(err, ERR_UNAVAILABLE, "model '%s' is waiting for %s to recover from a fault",
                     m->name, model_first_device(m)->name);
}

bool model_has_batch_axis(const model *m) {
    if (m->settings.triton.decides_batch_axis) return m->settings.triton.max_batch_size > 0;
    if (m->rows_coupled || !signature_has_rows(&m->signature)) return false;
    /* With only one axis, Triton's config would have no dimensions left to list. */
    for (size_t i = 0; i < m->signature.inputs.count; i++) {
        const tensor_spec *spec = &m->signature.inputs.items[i];
        if (spec->presence == OPTIONAL || (spec->presence == REQUIRED && spec->shape.rank < 2))
            return false;
    }
    return true;
}
