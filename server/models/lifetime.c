/* A model's beginning and end: its files are copied, it is placed on its devices, and once it has
 * been dismissed and its last request has ended, all of that is undone. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "server/event/loop.h"
#include "server/models/batching_proof.h"
#include "server/models/registry.h"
#include "server/repository/weights.h"

/* A command is soon over, so only weights, which may be links, are worth its while to copy. */
static bool needs_snapshot(const model *m) {
    pair_list weights = {0};
    if (!m->registry->snapshots.folder) return false;
    if (m->registry->purpose == REGISTRY_SERVES) return true;
    bool has_weights =
        weights_find_in_file(m->source.file, &weights, &(error){0}) && weights.count > 0;
    pairs_free(&weights);
    return has_weights;
}

static bool take_snapshot(model *m, error *err) {
    if (!needs_snapshot(m) ||
        (m->snapshot = snapshot_take(&m->registry->snapshots, m->source.file, err)))
        return true;
    if (err->kind != ERR_INTERNAL) return false;
    if (!background_is_stopping())
        log_write(LOG_WARNING, m->name,
                  "is loaded in place, so its files must be replaced only by renaming: %s; see "
                  "--snapshot-dir",
                  err->text);
    return true;
}

static size_t size_of(const char *folder, const char *name) {
    struct stat file;
    char *path = path_join(folder, name);
    size_t size = stat(path, &file) == 0 ? (size_t)file.st_size : 0;
    free(path);
    return size;
}

/* Only a private file is searched for weights, because it is mapped to do so. */
static size_t weigh(const char *file, bool is_private) {
    pair_list weights = {0};
    char *folder = path_folder(file);
    size_t size = size_of(folder, path_name(file));
    if (is_private) weights_find_in_file(file, &weights, &(error){0});
    for (size_t i = 0; i < weights.count; i++)
        size += size_of(folder, weights.keys[i]);
    pairs_free(&weights);
    free(folder);
    return size;
}

static void prepare(background_work *c) {
    model *m = CONTAINER_OF(c, model, preparation.background);
    error *err = &m->preparation.failure;
    model_source now = {.folder = m->source.folder, .file = m->source.file};
    if (!model_settings_read(now.folder, m->registry->options, &m->settings, err) ||
        !model_settings_read_labels(now.folder, &m->settings, err) || !take_snapshot(m, err))
        return;
    m->size = weigh(m->snapshot ? m->snapshot : now.file, m->snapshot);
    source_take_prints(&now);
    err->kind = ERR_NONE;
    if (m->registry->watcher.watches && now.print != m->source.print)
        error_format(err, ERR_INVALID,
                     "its files changed while they were read; it will be tried again");
}

/* The CPU is always there for a model that asks for it. */
static bool belongs_on(const model *m, const device *d) {
    const device_choice *choice = &m->settings.device_choice;
    if (!choice->is_auto && choice->provider == PROVIDER_CPU) return device_is_cpu(d);
    return devices_use(&m->registry->devices, d) &&
           device_choice_includes(choice, d->provider, d->hardware.ordinal);
}

static void place(model *m) {
    const device_set *devices = &m->registry->devices;
    m->sites = xcalloc(m->site_count = devices->count, sizeof *m->sites);
    size_t found = 0;
    for (size_t i = 0; i < devices->count; i++) {
        if (!belongs_on(m, devices->all[i])) continue;
        found++;
        replicas_place(m, devices->all[i]);
    }
    if (found >= MAX((size_t)__builtin_popcountll(m->settings.device_choice.ordinals), 1)) return;
    error err;
    error_format(
        &err, ERR_INVALID,
        "its inferd.json or config.pbtxt asks for the device '%s', which the server is not "
        "using; see 'inferd doctor', or for KIND_GPU without a GPU, pass --device cpu",
        m->settings.device);
    model_fail(m, &err);
}

static void after_preparing(background_work *c) {
    model *m = CONTAINER_OF(c, model, preparation.background);
    buffer *ignored = &m->settings.triton.ignored;
    m->state = MODEL_LOADING;
    if (m->dismissed || m->registry->stopping) return;
    if (m->preparation.failure.kind != ERR_NONE) {
        model_fail(m, &m->preparation.failure);
        return;
    }
    if (ignored->size > 0)
        log_write(LOG_WARNING, m->name,
                  "has fields in its config.pbtxt that inferd does not implement, and ignores: %s",
                  buffer_text(ignored));
    place(m);
}

model *model_create(registry *reg, const model_source *source, model_stats *stats) {
    model *m = xmalloc(sizeof *m);
    *m = (model){.registry = reg,
                 .source = source_copy(source),
                 .created_at = clock_now(),
                 .stats = stats_share(stats)};
    m->name = m->source.name;
    m->version = m->source.version;
    list *lists[] = {&m->in_set, &m->replicas, &m->retired, &m->waiting, &m->in_line};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    list_append(&reg->everyone, &m->in_registry);

    if (source->problem) {
        error err;
        error_format(&err, ERR_INVALID, "%s", source->problem);
        model_fail(m, &err);
    } else {
        background_start(&m->preparation.background, prepare, after_preparing);
    }
    return m;
}

model *model_hold(model *m) {
    m->holders++;
    return m;
}

void model_release(model *m) {
    if (m && --m->holders == 0 && m->dismissed) registry_review_soon(m->registry);
}

void model_dismiss(model *m) {
    if (m->serving && !m->registry->stopping)
        log_write(LOG_INFO, m->name,
                  "releases the version %s that it was serving, once its requests have ended",
                  m->version);
    m->dismissed = true;
    list_remove(&m->in_set);
}

void model_stop(model *m) {
    batching_proof_abandon(m->proof);
    replicas_stop_runners(m);
    queue_fail_all(m);
}

typedef struct removal {
    background_work background;
    char *snapshot;
} removal;

static void remove_snapshot(background_work *c) {
    snapshot_remove(CONTAINER_OF(c, removal, background)->snapshot);
}

static void after_removal(background_work *c) {
    removal *r = CONTAINER_OF(c, removal, background);
    free(r->snapshot);
    free(r);
}

static void drop_snapshot(model *m) {
    if (!m->snapshot) return;
    removal *r = xmalloc(sizeof *r);
    r->snapshot = m->snapshot;
    m->snapshot = NULL;
    background_start(&r->background, remove_snapshot, after_removal);
}

void model_clean_up(model *m) {
    bool over = m->dismissed && m->holders == 0 && m->state != MODEL_PREPARING;
    if (over) {
        batching_proof_abandon(m->proof);
        replicas_retire_all(m);
    }
    replicas_clean_up(m);
    if (!list_empty(&m->retired) || !(over || m->state == MODEL_FAILED)) return;
    drop_snapshot(m);
    if (over) model_destroy(m);
}

void model_destroy(model *m) {
    list_remove(&m->in_registry);
    replicas_free(m);
    model_settings_free(&m->settings);
    signature_free(&m->signature);
    signature_free(&m->wire);
    stats_release(m->stats);
    source_free(&m->source);
    free(m->snapshot);
    free(m->sites);
    free(m);
}
