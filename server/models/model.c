#include "server/models/model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "server/models/text_model.h"
#include "server/scheduler/batching.h"
#include "server/scheduler/per_core_instances.h"
#include "server/scheduler/recovery.h"
#include "server/scheduler/replicas.h"
#include "server/scheduler/tuning.h"

static model *model_of(deployment *d) {
    return CONTAINER_OF(d, model, deployment);
}

static void put_sites(buffer *out, const deployment *d) {
    for (const site *s = d->sites; s < d->sites + d->site_count; s++) {
        if (s->instances == 0) continue;
        buffer_printf(out, "%zu instance%s on %s", s->instances, plural(s->instances),
                      s->device->name);
        if (!device_is_cpu(s->device))
            buffer_printf(out, " (%" PRIu64 " of %" PRIu64 " nodes on the CPU)",
                          s->placement.cpu_nodes, s->placement.nodes);
        buffer_puts(out, ", ");
    }
}

static void announce(const model *m) {
    const deployment *d = &m->deployment;
    buffer sites = {0};
    put_sites(&sites, d);
    log_write(LOG_INFO, m->info.name, "is ready after %.0f ms: version %s, %sbatching %s (%s)",
              1e3 * clock_seconds(m->load_time), m->info.version, buffer_text(&sites),
              d->batching.on ? "on" : "off", d->batching.reason);
    buffer_free(&sites);
    tuning_announce(d);

    const site *first = LIST_FIRST(&d->replicas, replica, link)->site;
    if (first->placement.nodes > 0 && first->placement.cpu_nodes == first->placement.nodes)
        log_write(LOG_WARNING, m->info.name, "runs wholly on the CPU: %s took none of its nodes",
                  first->device->name);
}

static void on_state_changed(deployment *d) {
    model *m = model_of(d);
    if (d->state == MODEL_FAILED)
        log_write(LOG_ERROR, m->info.name, "failed to load: %s", d->failure.text);
    if (d->state >= MODEL_READY) m->host->changed(m->host);

    if (d->state == MODEL_WARMING) {
        batching_proof_start(&m->proof, d, &m->info, m->host->skips_trials || m->runs_like);
    } else if (d->state == MODEL_READY && !m->is_pipeline) {
        m->load_time = clock_now() - m->created_at;
        announce(m);
    } else {
        batching_proof_abandon(m->proof);
    }
}

static void log_guess(const model_info *m) {
    buffer guess = {0};
    recipe_put_guess(&guess, &m->recipe, &m->settings.image);
    log_write(LOG_INFO, m->name, "takes photos on a guess: %s", buffer_text(&guess));
    buffer_free(&guess);
}

static bool learn(deployment *d, const signature *s, error *err) {
    model_info *m = &model_of(d)->info;
    if (model_of(d)->runs_like) return model_info_learn(m, s, err);
    if (!model_info_learn(m, s, err) || !text_model_learn(m, model_of(d)->replaces_text, err))
        return false;
    if (m->settings.image_object && m->recipe.problem.kind != ERR_NONE)
        log_write(LOG_WARNING, m->name, "has image settings, but %s", m->recipe.problem.text);
    else if (!m->recipe.takes_images && image_origin(&m->settings.image, "layout"))
        log_write(LOG_WARNING, m->name, "has an input for images, but %s", m->recipe.problem.text);
    else if (m->recipe.family && m->recipe.problem.kind != ERR_NONE)
        log_write(LOG_INFO, m->name, "serves only tensors: %s", m->recipe.problem.text);
    else if (m->recipe.guess_count > 0)
        log_guess(m);
    if (m->recipe.label_doubt.kind != ERR_NONE)
        log_write(LOG_WARNING, m->name, "%s", m->recipe.label_doubt.text);
    return true;
}

/* The CPU is always there for a model that asks for it. */
static bool belongs_on(const device_choice *choice, const device_set *all, const device *d) {
    if (!choice->is_auto && choice->provider == PROVIDER_CPU) return device_is_cpu(d);
    return devices_use(all, d) && device_choice_includes(choice, d->provider, d->hardware.ordinal);
}

static bool place(model *m, error *err) {
    const device_set *devices = m->host->scheduler->devices;
    const device_choice *choice = &m->info.settings.device_choice;
    size_t found = 0;
    for (size_t i = 0; i < devices->count; i++) {
        if (!belongs_on(choice, devices, devices->all[i])) continue;
        found++;
        replicas_place(&m->deployment, devices->all[i]);
    }
    return found >= MAX((size_t)__builtin_popcountll(choice->ordinals), 1) ||
           error_set(err, ERR_INVALID,
                     "its inferd.json or config.pbtxt asks for the device '%s', which the server "
                     "is not using; see 'inferd doctor', or for KIND_GPU without a GPU, pass "
                     "--device cpu",
                     m->info.settings.device);
}

static void prepare(background_work *w) {
    model *m = CONTAINER_OF(w, model, preparation);
    error err;
    if (!model_files_prepare(&m->source, &m->host->files, &m->info, &m->snapshot, &err))
        m->preparation_failure = err;
}

static void warn_of_ignored(const model *m, const char *what, buffer *names) {
    if (names->size > 0)
        log_write(LOG_WARNING, m->info.name, "has %s, and ignores: %s", what, buffer_text(names));
}

static void run_like(const model_settings *other, model_settings *s) {
    s->device_choice = other->device_choice;
    s->instances = other->instances;
    s->capture = CAPTURE_OFF; /* a replay runs no operator that a trace could show */
    for (size_t i = 0; i < other->provider_options.count; i++)
        pairs_suggest(&s->provider_options, other->provider_options.keys[i],
                      other->provider_options.values[i]);
}

static void after_preparing(background_work *w) {
    model *m = CONTAINER_OF(w, model, preparation);
    deployment *d = &m->deployment;
    model_settings *s = &m->info.settings;
    error *err = &m->preparation_failure;
    deployment_enter(d, MODEL_LOADING, NULL);
    if (d->dismissed || d->scheduler->stopping) return;
    if (err->kind != ERR_NONE) {
        recovery_give_up(d, err);
        return;
    }
    warn_of_ignored(m, "fields in its config.pbtxt that inferd does not implement",
                    &s->triton.ignored);
    warn_of_ignored(m, "keys in its inferd.json that are not for a pipeline", &s->pipeline.ignored);
    if (m->runs_like) run_like(m->runs_like, s);
    m->is_pipeline = s->pipeline.kind != PIPELINE_NONE;
    if (m->is_pipeline) {
        batching_decide(d, (struct batching){.reason = "each step is batched by its own model"});
        m->host->changed(m->host);
    } else if (!place(m, err)) {
        recovery_give_up(d, err);
    }
}

model *model_create(model_host *host, const model_source *source, model_stats *stats) {
    static const deployment_events events = {learn, on_state_changed};
    model *m = xmalloc(sizeof *m);
    *m = (model){.host = host, .source = source_copy(source), .created_at = clock_now()};
    m->info = (model_info){.options = host->options,
                           .name = m->source.name,
                           .version = m->source.version,
                           .origin = source->file ? m->source.file : m->source.folder};
    m->deployment = (deployment){.scheduler = host->scheduler,
                                 .model = &m->info,
                                 .events = &events,
                                 .stats = stats_share(stats)};
    deployment_init(&m->deployment);
    list_append(&host->models, &m->in_host);

    if (source->warning) log_write(LOG_WARNING, m->info.name, "%s", source->warning);
    if (source->problem) {
        error err;
        error_format(&err, ERR_INVALID, "%s", source->problem);
        recovery_give_up(&m->deployment, &err);
    } else {
        background_start(&m->preparation, prepare, after_preparing);
    }
    return m;
}

model *model_hold(model *m) {
    m->deployment.holders++;
    return m;
}

void model_release(model *m) {
    if (m && --m->deployment.holders == 0 && m->deployment.dismissed) m->host->changed(m->host);
}

void model_dismiss(model *m) {
    if (m->serving && !m->host->scheduler->stopping)
        log_write(LOG_INFO, m->info.name,
                  "releases the version %s that it was serving, once its requests have ended",
                  m->info.version);
    m->deployment.dismissed = true;
}

void model_stop(model *m) {
    batching_proof_abandon(m->proof);
    replicas_stop_runners(&m->deployment);
    deployment_fail_waiting(&m->deployment);
}

void model_clean_up(model *m) {
    deployment *d = &m->deployment;
    bool over = d->dismissed && d->holders == 0 && m->pipelines == 0 && d->state != MODEL_PREPARING;
    if (over) {
        batching_proof_abandon(m->proof);
        replicas_retire_all(d);
    }
    per_core_review(d);
    replicas_clean_up(d);
    if (!list_empty(&d->retired) || !(over || d->state == MODEL_FAILED)) return;
    model_files_discard(m->snapshot);
    m->snapshot = NULL;
    if (over) model_destroy(m);
}

void model_destroy(model *m) {
    list_remove(&m->in_host);
    replicas_free(&m->deployment);
    stats_release(m->deployment.stats);
    text_model_free(&m->info);
    model_info_free(&m->info);
    source_free(&m->source);
    free(m->snapshot);
    free(m);
}
