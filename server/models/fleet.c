#include "server/models/fleet.h"

#include <stdlib.h>

#include "base/text.h"
#include "server/loop.h"

#define TRIM_EVERY (2 * SECOND)

static void trim(uv_timer_t *timer) {
    const fleet *f = timer->data;
    arena_trim(f->inputs);
    timer_once(timer, trim, TRIM_EVERY);
}

static bool open_devices(fleet *f, error *err) {
    const char *wanted = f->options->device;
    if (strcmp(wanted, "auto") != 0 && strcmp(wanted, "cpu") != 0)
        return error_set(err, ERR_INVALID, "--device %s: this version runs models on the CPU only",
                         wanted);
    device *d = f->devices = xcalloc(f->device_count = 1, sizeof *d);
    *d = (device){.name = "cpu", .slots = f->options->threads};
    d->family = (runner_family){.plan = {f->options, f->inputs}, .device_name = d->name};
    d->shared = runner_create(&d->family);
    return true;
}

bool fleet_open(fleet *f, const options *o, error *err) {
    *f = (fleet){.options = o, .trimmer = loop_new_timer(f)};
    scheduler_open(&f->scheduler);
    if (!repository_scan(o->paths, o->path_count, &f->sources, err) ||
        !(f->inputs = arena_create(ARENA_WRITER, err)) || !open_devices(f, err))
        return false;

    timer_once(f->trimmer, trim, TRIM_EVERY);
    f->models = (model **)xcalloc(f->sources.count, sizeof(model *));
    for (; f->model_count < f->sources.count; f->model_count++)
        f->models[f->model_count] = model_create(f, &f->sources.items[f->model_count]);
    return true;
}

static bool runners_are_gone(void *context) {
    const fleet *f = context;
    for (size_t i = 0; i < f->device_count; i++)
        if (f->devices[i].family.living > 0) return false;
    return true;
}

bool fleet_close(fleet *f) {
    f->stopping = true;
    for (size_t i = 0; i < f->model_count; i++) {
        model_stop(f->models[i]);
        queue_fail_all(f->models[i]);
    }
    for (size_t i = 0; i < f->device_count; i++)
        runner_stop(f->devices[i].shared);
    loop_run_until(runners_are_gone, f, FOREVER);

    bool clean = true;
    for (size_t i = 0; i < f->device_count; i++)
        clean &= !f->devices[i].family.ended_badly;
    for (size_t i = 0; i < f->model_count; i++)
        model_destroy(f->models[i]);
    scheduler_close(&f->scheduler);
    loop_free_handle(f->trimmer);
    source_list_free(&f->sources);
    arena_destroy(f->inputs);
    free((void *)f->models);
    free(f->devices);
    return clean;
}

const error *fleet_failure(const fleet *f) {
    for (const device *d = f->devices; d < f->devices + f->device_count; d++)
        if (!*d->family.runtime_version && runner_failure(d->shared))
            return runner_failure(d->shared);
    return NULL;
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
