#include "server/models/registry.h"

#include <stdlib.h>

#include "base/text.h"
#include "server/event/heap.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/event/waiter.h"
#include "server/runners/choose_devices.h"
#include "server/scheduler/dispatch.h"
#include "server/scheduler/replica_events.h"

#define CLEAN_UP_EVERY SECOND
/* How long a server that is stopping waits for work on files, and again for its snapshots to go. */
#define DISK_PATIENCE (2 * SECOND)

/* A review looks at every model, and each that loads asks for one. So with many, they are gathered.
 */
enum { MODELS_PER_MILLISECOND = 100 };

static void list_models(registry *reg) {
    buffer found = {0};
    for (size_t i = 0; i < reg->set_count; i++) {
        for (size_t n = reg->sets[i]->count; n-- > 0;) {
            model *m = version_shown(&reg->sets[i]->versions[n]);
            if (m) buffer_append(&found, (const void *)&m, sizeof(model *));
        }
    }
    free((void *)reg->models);
    reg->models = (model **)found.data;
    reg->model_count = found.size / sizeof(model *);
}

static void set_count(registry *reg, size_t count) {
    reg->set_count = count;
    reg->scheduler.serves_one_model = reg->purpose == REGISTRY_SERVES && count == 1;
}

static void review_sets(registry *reg) {
    size_t kept = 0;
    reg->is_loading = false;
    for (size_t i = 0; i < reg->set_count; i++) {
        version_set *s = reg->sets[i];
        if (version_set_review(s)) watcher_scan_within(&reg->watcher, SETTLE_TIME);
        reg->is_loading |= s->required && !s->proven && !version_set_is_settled(s);
        if (s->count > 0)
            reg->sets[kept++] = s;
        else
            version_set_destroy(s);
    }
    set_count(reg, kept);
}

/* Pipelines follow their steps within the one review, so that no request finds them apart. */
static void review(registry *reg) {
    if (!reg->has_devices || reg->scheduler.stopping) return;
    do
        review_sets(reg);
    while (registry_review_pipelines(reg));
    list_models(reg);
    LIST_EACH (&reg->host.models, model, in_host, m)
        if (m->deployment.dismissed) model_clean_up(m);
    waiters_wake(&reg->waiters);
}

static void on_review(uv_timer_t *timer) {
    review(timer->data);
}

void registry_review_soon(registry *reg) {
    if (!reg->scheduler.stopping)
        timer_ensure(reg->review, on_review,
                     reg->model_count / MODELS_PER_MILLISECOND * MILLISECOND);
}

static void on_model_changed(model_host *host) {
    registry_review_soon(CONTAINER_OF(host, registry, host));
}

static bool is_named(const char *names, const char *name) {
    for (bytes each; take_word(&names, ",", &each);)
        if (bytes_are(each, "*") || bytes_are(each, name)) return true;
    return false;
}

static version_set *create_version_set(registry *reg, const char *name, bool at_start) {
    control_mode mode = reg->purpose == REGISTRY_SERVES ? reg->options->control : CONTROL_NONE;
    version_set *s = version_set_create(&reg->host, name);
    s->wanted = (mode != CONTROL_EXPLICIT && mode != CONTROL_ON_DEMAND) ||
                (at_start && is_named(reg->options->load_models, name));
    s->required = at_start && s->wanted;
    return s;
}

/* Which of the next old version set and the next source comes first. Both are sorted by name. */
static int compare_next(const registry *reg, size_t old, const scan *found, size_t first) {
    if (old == reg->set_count) return 1;
    if (first == found->count) return -1;
    return strcmp(reg->sets[old]->name, found->sources[first].name);
}

/* A volume that is unmounted, or whose server has gone, looks like an empty folder. Someone who
 * removes the last model on purpose leaves the same folder behind, and takes only one. */
static bool is_lost(const registry *reg, const scan *found, size_t root) {
    size_t models = 0;
    for (size_t i = 0; found->roots[root].is_empty && i < reg->set_count; i++) {
        const version_set *s = reg->sets[i];
        if (s->root != root) continue;
        if (s->root_identity != found->roots[root].identity || ++models > 1) return true;
    }
    return false;
}

/* Returns, for each path, whether it is. */
static bool *find_lost_roots(const registry *reg, scan *found) {
    bool *lost = xcalloc(reg->options->path_count, sizeof *lost);
    for (size_t i = 0; i < reg->options->path_count; i++)
        if ((lost[i] = is_lost(reg, found, i)) && found->complaint.kind == ERR_NONE)
            error_format(&found->complaint, ERR_INVALID,
                         "%s has become empty, as when a volume is unmounted",
                         reg->options->paths[i]);
    return lost;
}

static void take_scan(registry *reg, scan *found) {
    bool *lost = find_lost_roots(reg, found);
    bool by_request = reg->options->control == CONTROL_EXPLICIT;
    version_set **merged =
        (version_set **)xcalloc(reg->set_count + found->count, sizeof(version_set *));
    size_t count = 0;
    for (size_t old = 0, first = 0, end = 0; old < reg->set_count || first < found->count;
         first = end) {
        version_set *s = merged[count++] =
            compare_next(reg, old, found, first) <= 0
                ? reg->sets[old++]
                : create_version_set(reg, found->sources[first].name, found->is_first);
        while (end < found->count && strcmp(found->sources[end].name, s->name) == 0)
            end++;
        bool asked = found->is_first || reg->watcher.ended <= s->awaited_scan;
        bool is_hidden =
            end == first && (found->is_blind || lost[s->root] || found->roots[s->root].hides_steps);
        s->held |= is_hidden;
        if (is_hidden || (by_request && s->wanted && !asked)) continue;
        if (end > first) {
            s->root = found->sources[first].root;
            s->root_identity = found->roots[s->root].identity;
        }
        version_set_update(s, end > first ? &found->sources[first] : NULL, end - first,
                           asked || by_request);
    }
    free(lost);
    free((void *)reg->sets);
    reg->sets = merged;
    set_count(reg, count);
}

static void before_scan(void *owner, scan *next) {
    const registry *reg = owner;
    for (size_t i = 0; i < reg->set_count; i++)
        if (reg->sets[i]->config)
            pairs_set(&next->configs, bytes_of(reg->sets[i]->name), bytes_of(reg->sets[i]->config));
}

static void after_scan(void *owner, scan *found) {
    registry *reg = owner;
    take_scan(reg, found);
    if (!found->is_first && found->complaint.kind != ERR_NONE &&
        strcmp(found->complaint.text, reg->complaint.text) != 0)
        log_warning("%s; what is loaded goes on serving", found->complaint.text);
    reg->complaint = found->complaint;
    review(reg);
}

static bool is_busy(const model *m) {
    return m && (m->deployment.holders > 0 || m->deployment.state < MODEL_READY);
}

static void unload_the_idle(registry *reg) {
    uint64_t now = clock_now();
    registry_note_steps_used(reg, now);
    for (size_t i = 0; i < reg->set_count; i++) {
        version_set *s = reg->sets[i];
        EACH_VERSION (s, v)
            if (is_busy(v->serving) || is_busy(v->coming)) s->used_at = now;
        if (!s->wanted || s->required || now - s->used_at < reg->options->idle_unload) continue;
        log_write(LOG_INFO, s->name, "is unloaded for being idle");
        s->wanted = false;
        registry_review_soon(reg);
    }
}

static void clean_up(uv_timer_t *timer) {
    registry *reg = timer->data;
    shared_arena_trim(reg->inputs);
    heap_trim();
    LIST_EACH (&reg->host.models, model, in_host, m)
        model_clean_up(m);
    if (reg->options->control == CONTROL_ON_DEMAND) unload_the_idle(reg);
    registry_review_soon(reg); /* what failed in a shortage may load by now */
    timer_once(timer, clean_up, CLEAN_UP_EVERY);
}

static bool check_names(const registry *reg, const char *option, const char *names, error *err) {
    for (bytes each; take_word(&names, ",", &each);)
        if (!bytes_are(each, "*") && !registry_find_versions(reg, each, err))
            return error_within(err, "%s", option);
    return true;
}

static bool has_scanned(void *context) {
    const registry *reg = context;
    return reg->watcher.ended > 0 || signals_want_stop();
}

static bool find_models(registry *reg, error *err) {
    const options *o = reg->options;
    loop_run_until(has_scanned, reg, FOREVER);
    if (signals_want_stop()) return true;
    if ((*err = reg->complaint).kind != ERR_NONE) return false;
    return reg->purpose != REGISTRY_SERVES ||
           (check_names(reg, "--load-model", o->load_models, err) &&
            (!o->default_model || o->control != CONTROL_AUTO ||
             registry_find_versions(reg, bytes_of(o->default_model), err) ||
             error_within(err, "--default-model")));
}

static bool open_snapshots(registry *reg, error *err) {
    if (snapshot_store_open(&reg->snapshots, reg->options->snapshot_dir, err)) return true;
    if (reg->options->snapshot_dir) return error_within(err, "--snapshot-dir");
    if (reg->purpose == REGISTRY_SERVES)
        log_warning("%s, so models are loaded in place, and their files must be replaced only by "
                    "renaming; name a writable --snapshot-dir",
                    err->text);
    return true;
}

bool registry_open(registry *reg, const options *o, registry_purpose purpose, error *err) {
    *reg = (registry){.options = o,
                      .purpose = purpose,
                      .review = loop_new_timer(reg),
                      .housekeeping = loop_new_timer(reg)};
    heap_keep_freed_memory();
    list_init(&reg->waiters);
    reg->scheduler = (scheduler){
        .devices = &reg->devices, .replica_events = &replica_events, .dispatch = dispatch_now};
    scheduler_open(&reg->scheduler);
    bool watches =
        purpose == REGISTRY_SERVES && o->control != CONTROL_NONE && o->control != CONTROL_EXPLICIT;
    reg->host = (model_host){.options = o,
                             .scheduler = &reg->scheduler,
                             .files = {&reg->snapshots, purpose == REGISTRY_SERVES, watches},
                             .skips_trials = purpose == REGISTRY_HURRIES,
                             .changed = on_model_changed};
    list_init(&reg->host.models);
    static const watcher_events events = {before_scan, after_scan};
    watcher_open(&reg->watcher, o, watches, &events, reg);
    if (!find_models(reg, err) || !open_snapshots(reg, err) ||
        !(reg->inputs = shared_arena_create(ARENA_WRITER, err)) ||
        !shared_arena_set_aside(reg->inputs, o->pinned_memory, err))
        return false;

    shared_arena_keep_at_most(reg->inputs, options_kept_memory(o));
    devices_init(&reg->devices, o, reg->inputs);
    timer_once(reg->housekeeping, clean_up, CLEAN_UP_EVERY);
    return true;
}

static bool loading_is_over(void *context) {
    const registry *reg = context;
    return !reg->is_loading || signals_want_stop();
}

/* The steps of a pipeline that was named are not what was asked for. */
static bool has_loaded_any(const registry *reg) {
    for (size_t i = 0; i < reg->model_count; i++)
        if (reg->models[i]->deployment.state == MODEL_READY && !reg->models[i]->source.is_step)
            return true;
    return false;
}

bool registry_load(registry *reg, const pipeline_examiner *const *examiners, error *err) {
    reg->examiners = examiners;
    if (!devices_choose(&reg->devices, false, err)) return signals_want_stop();
    devices_announce(&reg->devices);
    reg->has_devices = true;
    review(reg);
    loop_run_until(loading_is_over, reg, FOREVER);

    size_t failed = registry_count(reg, MODEL_FAILED);
    if (failed == 0 || signals_want_stop()) return true;
    if (reg->options->exit_on_error)
        return error_set(err, ERR_INVALID, "a model failed to load (--exit-on-error)");
    return has_loaded_any(reg) || error_set(err, ERR_INVALID, "no model could be loaded");
}

static void remove_snapshots(background_work *w) {
    snapshot_store_remove(&CONTAINER_OF(w, registry, removal)->snapshots);
}

static void after_removal(background_work *w) {
    (void)w;
}

/* Copying is waited for first, or it would write into what is being removed. */
static bool finish_with_the_disk(registry *reg) {
    uint64_t patience = reg->purpose == REGISTRY_SERVES ? DISK_PATIENCE : FOREVER;
    background_wait(patience);
    if (reg->snapshots.folder)
        background_start_urgent(&reg->removal, remove_snapshots, after_removal);
    return background_wait(patience);
}

bool registry_close(registry *reg) {
    reg->scheduler.stopping = true;
    loop_free_handle(reg->housekeeping);
    loop_free_handle(reg->review);
    watcher_close(&reg->watcher);
    background_stop();
    registry_release_steps(reg);
    LIST_EACH (&reg->host.models, model, in_host, m)
        model_stop(m);
    bool clean = devices_stop(&reg->devices);
    if (!finish_with_the_disk(reg)) return clean;

    for (size_t i = 0; i < reg->set_count; i++)
        version_set_destroy(reg->sets[i]);
    LIST_EACH (&reg->host.models, model, in_host, m)
        model_destroy(m);
    devices_free(&reg->devices);
    scheduler_close(&reg->scheduler);
    snapshot_store_free(&reg->snapshots);
    shared_arena_destroy(reg->inputs);
    free((void *)reg->sets);
    free((void *)reg->models);
    return clean;
}
