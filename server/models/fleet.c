#include "server/models/fleet.h"

#include <stdlib.h>

#include "base/text.h"
#include "server/loop.h"
#include "server/signals.h"

#define TIDY_EVERY SECOND

static void tidy(uv_timer_t *timer) {
    const fleet *f = timer->data;
    arena_trim(f->inputs);
    for (size_t i = 0; i < f->model_count; i++)
        replicas_tidy(f->models[i]);
    timer_once(timer, tidy, TIDY_EVERY);
}

bool fleet_open(fleet *f, const options *o, error *err) {
    *f = (fleet){.options = o, .housekeeping = loop_new_timer(f)};
    scheduler_open(&f->scheduler);
    if (!repository_scan(o->paths, o->path_count, &f->sources, err) ||
        !(f->inputs = arena_create(ARENA_WRITER, err)) ||
        !arena_set_aside(f->inputs, o->pinned_memory, err))
        return false;

    devices_init(&f->devices, o, f->inputs);
    timer_once(f->housekeeping, tidy, TIDY_EVERY);
    f->models = (model **)xcalloc(f->sources.count, sizeof(model *));
    for (; f->model_count < f->sources.count; f->model_count++)
        f->models[f->model_count] = model_create(f, &f->sources.items[f->model_count]);
    return !o->default_model || fleet_default_model(f, err) || error_within(err, "--default-model");
}

static void announce_devices(device_set *s) {
    if (s->why_cpu.size > 0 && s->chosen == PROVIDER_CPU)
        log_info("using the CPU, because no GPU is usable (%s); 'inferd doctor' says more",
                 buffer_text(&s->why_cpu));
    for (size_t i = 0; s->chosen != PROVIDER_CPU && i < s->count; i++) {
        const device *d = s->all[i];
        if (d->failure.kind != ERR_NONE)
            log_warning("leaving out %s: %s", d->name, d->failure.text);
        else if (devices_use(s, d))
            log_write(d->hardware.is_gpu ? LOG_INFO : LOG_WARNING, NULL, "using %s: %s%s", d->name,
                      d->hardware.description, d->hardware.is_gpu ? "" : ", which is no GPU");
    }
}

static bool loading_is_over(void *context) {
    const fleet *f = context;
    return f->unsettled == 0 || signals_want_stop();
}

bool fleet_load(fleet *f, error *err) {
    if (!devices_choose(&f->devices, false, err)) return signals_want_stop();
    announce_devices(&f->devices);
    for (size_t i = 0; i < f->model_count; i++)
        if (f->models[i]->state == MODEL_LOADING) model_start(f->models[i]);
    loop_run_until(loading_is_over, f, FOREVER);
    return f->failed < f->model_count || error_set(err, ERR_INVALID, "no model could be loaded");
}

bool fleet_close(fleet *f) {
    f->stopping = true;
    loop_free_handle(f->housekeeping);
    for (size_t i = 0; i < f->model_count; i++)
        model_stop(f->models[i]);
    bool clean = devices_stop(&f->devices);

    for (size_t i = 0; i < f->model_count; i++)
        model_destroy(f->models[i]);
    devices_free(&f->devices);
    scheduler_close(&f->scheduler);
    source_list_free(&f->sources);
    arena_destroy(f->inputs);
    free((void *)f->models);
    return clean;
}

const char *fleet_runtime_version(const fleet *f) {
    for (size_t i = 0; i < f->devices.count; i++)
        if (*f->devices.all[i]->family.runtime_version)
            return f->devices.all[i]->family.runtime_version;
    return "";
}

bool fleet_check_ready(const fleet *f, error *err) {
    for (size_t i = 0; i < f->model_count; i++)
        if (!model_check_ready(f->models[i], err)) return false;
    return true;
}

static int compare_name(const void *key, const void *item) {
    const bytes *name = key;
    bytes other = bytes_of((*(model *const *)item)->name);
    int order = memcmp(name->data, other.data, MIN(name->size, other.size));
    return order ? order : (name->size > other.size) - (name->size < other.size);
}

static void fail_unknown(const fleet *f, bytes name, error *err) {
    suggestion nearest = {.wrong = name};
    for (size_t i = 0; i < f->model_count; i++)
        suggestion_offer(&nearest, f->models[i]->name);
    if (nearest.best)
        error_format(err, ERR_NOT_FOUND, "there is no model '%.*s'; did you mean '%s'?",
                     BYTES_ARG(name), nearest.best);
    else
        error_format(err, ERR_NOT_FOUND,
                     "there is no model '%.*s'; POST /v2/repository/index "
                     "lists the models",
                     BYTES_ARG(name));
}

model *fleet_find(const fleet *f, bytes name, bytes version, error *err) {
    model *const *found = (model *const *)bsearch(&name, (const void *)f->models, f->model_count,
                                                  sizeof(model *), compare_name);
    if (!found) {
        fail_unknown(f, name, err);
        return NULL;
    }
    if (version.size == 0 || bytes_are(version, (*found)->version)) return *found;
    error_format(err, ERR_NOT_FOUND, "model '%s' has no version '%.*s'; version %s is served",
                 (*found)->name, BYTES_ARG(version), (*found)->version);
    return NULL;
}

model *fleet_default_model(const fleet *f, error *err) {
    const char *name = f->options->default_model;
    if (name) return fleet_find(f, bytes_of(name), (bytes){0}, err);

    model *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < f->model_count; i++) {
        model *m = f->models[i];
        image_task task = m->settings.image.task;
        if (m->state < MODEL_READY)
            return m; /* it may be the one, and will say that it is loading */
        if (m->state == MODEL_FAILED || m->recipe.problem.kind != ERR_NONE ||
            (task != TASK_CUTOUT && task != TASK_MASK))
            continue;
        found = m;
        count++;
    }
    if (count == 1) return found;
    error_format(err, ERR_INVALID,
                 count == 0 ? "no model here makes cut-outs; 'inferd pull' lists some"
                            : "several models here make cut-outs; name one with --default-model");
    return NULL;
}
