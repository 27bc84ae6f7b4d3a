#include "server/models/fleet.h"

#include <stdlib.h>

#include "base/text.h"
#include "server/devices/choice.h"
#include "server/heap.h"
#include "server/loop.h"
#include "server/signals.h"
#include "server/task.h"

#define TIDY_EVERY SECOND

static void list_models(fleet *f) {
    buffer found = {0};
    for (size_t i = 0; i < f->shelf_count; i++) {
        const list *models = &f->shelves[i]->models;
        for (list *link = models->prev; link != models; link = link->prev) {
            model *m = CONTAINER_OF(link, model, on_shelf);
            if (m == shelf_find(f->shelves[i], bytes_of(m->version)))
                buffer_append(&found, (const void *)&m, sizeof(model *));
        }
    }
    free((void *)f->models);
    f->models = (model **)found.data;
    f->model_count = found.size / sizeof(model *);
}

static void review(fleet *f) {
    if (!f->has_devices || f->stopping) return;
    size_t kept = 0;
    for (size_t i = 0; i < f->shelf_count; i++) {
        shelf *s = f->shelves[i];
        if (shelf_review(s)) watcher_scan_within(&f->watcher, SETTLE_TIME);
        if (s->source_count > 0 || !list_empty(&s->models))
            f->shelves[kept++] = s;
        else
            shelf_destroy(s);
    }
    f->shelf_count = kept;
    list_models(f);
    LIST_EACH (&f->everyone, model, in_fleet, m)
        if (m->dismissed) model_tidy(m);
    tasks_wake(&f->waiters);
}

static void on_review(uv_timer_t *timer) {
    review(timer->data);
}

void fleet_review_soon(fleet *f) {
    if (!f->stopping) timer_ensure(f->review, on_review, 0);
}

static bool is_named(const char *names, const char *name) {
    for (bytes each; take_word(&names, ",", &each);)
        if (bytes_are(each, "*") || bytes_are(each, name)) return true;
    return false;
}

static shelf *create_shelf(fleet *f, const char *name, bool at_start) {
    control_mode mode = f->purpose == FLEET_SERVES ? f->options->control : CONTROL_NONE;
    shelf *s = shelf_create(f, name);
    s->wanted = (mode != CONTROL_EXPLICIT && mode != CONTROL_ON_DEMAND) ||
                (at_start && is_named(f->options->load_models, name));
    s->required = at_start && s->wanted;
    return s;
}

/* Which of the next old shelf and the next source comes first. Both are sorted by name. */
static int compare_next(const fleet *f, size_t old, const scan *found, size_t first) {
    if (old == f->shelf_count) return 1;
    if (first == found->count) return -1;
    return strcmp(f->shelves[old]->name, found->sources[first].name);
}

static void take_scan(fleet *f, scan *found) {
    bool by_request = f->options->control == CONTROL_EXPLICIT;
    shelf **merged = (shelf **)xcalloc(f->shelf_count + found->count, sizeof(shelf *));
    size_t count = 0;
    for (size_t old = 0, first = 0, end = 0; old < f->shelf_count || first < found->count;
         first = end) {
        shelf *s = merged[count++] =
            compare_next(f, old, found, first) <= 0
                ? f->shelves[old++]
                : create_shelf(f, found->sources[first].name, found->is_first);
        while (end < found->count && strcmp(found->sources[end].name, s->name) == 0)
            end++;
        bool asked = found->is_first || f->watcher.ended <= s->awaited_scan;
        if ((end == first && found->is_blind) || (by_request && s->wanted && !asked)) continue;
        shelf_update(s, end > first ? &found->sources[first] : NULL, end - first,
                     asked || by_request);
    }
    free((void *)f->shelves);
    f->shelves = merged;
    f->shelf_count = count;
}

static void on_scan(void *owner, scan *found) {
    fleet *f = owner;
    if (found->complaint.kind != ERR_NONE && strcmp(found->complaint.text, f->complaint.text) != 0)
        log_warning("%s; what is loaded goes on serving", found->complaint.text);
    f->complaint = found->complaint;
    take_scan(f, found);
    review(f);
}

static void unload_the_idle(fleet *f) {
    uint64_t now = clock_now();
    for (size_t i = 0; i < f->shelf_count; i++) {
        shelf *s = f->shelves[i];
        LIST_EACH (&s->models, model, on_shelf, m)
            if (m->holders > 0 || m->state < MODEL_READY) s->used_at = now;
        if (!s->wanted || s->required || now - s->used_at < f->options->idle_unload) continue;
        log_write(LOG_INFO, s->name, "is unloaded for being idle");
        s->wanted = false;
        fleet_review_soon(f);
    }
}

static void tidy(uv_timer_t *timer) {
    fleet *f = timer->data;
    arena_trim(f->inputs);
    heap_trim();
    LIST_EACH (&f->everyone, model, in_fleet, m)
        model_tidy(m);
    if (f->options->control == CONTROL_ON_DEMAND) unload_the_idle(f);
    timer_once(timer, tidy, TIDY_EVERY);
}

static bool check_names(const fleet *f, const char *option, const char *names, error *err) {
    for (bytes each; take_word(&names, ",", &each);)
        if (!bytes_are(each, "*") && !fleet_find_shelf(f, each, err))
            return error_within(err, "%s", option);
    return true;
}

static bool find_models(fleet *f, error *err) {
    const options *o = f->options;
    scan first = {.options = o, .inotify = f->watcher.inotify, .is_first = true};
    scan_run(&first);
    take_scan(f, &first);
    scan_free(&first);
    if ((*err = first.complaint).kind != ERR_NONE) return false;
    return f->purpose != FLEET_SERVES || (check_names(f, "--load-model", o->load_models, err) &&
                                          (!o->default_model || o->control != CONTROL_AUTO ||
                                           fleet_find_shelf(f, bytes_of(o->default_model), err) ||
                                           error_within(err, "--default-model")));
}

static bool open_snapshots(fleet *f, error *err) {
    if (snapshot_store_open(&f->snapshots, f->options->snapshot_dir, err)) return true;
    if (f->options->snapshot_dir) return error_within(err, "--snapshot-dir");
    if (f->purpose == FLEET_SERVES)
        log_warning("%s, so models are loaded in place, and their files must be replaced only by "
                    "renaming; name a writable --snapshot-dir",
                    err->text);
    return true;
}

bool fleet_open(fleet *f, const options *o, fleet_purpose purpose, error *err) {
    *f = (fleet){.options = o,
                 .purpose = purpose,
                 .review = loop_new_timer(f),
                 .housekeeping = loop_new_timer(f)};
    heap_keep_freed_memory();
    list_init(&f->everyone);
    list_init(&f->waiters);
    scheduler_open(&f->scheduler);
    bool watches =
        purpose == FLEET_SERVES && o->control != CONTROL_NONE && o->control != CONTROL_EXPLICIT;
    watcher_open(&f->watcher, o, watches, on_scan, f);
    if (!find_models(f, err) || !open_snapshots(f, err) ||
        !(f->inputs = arena_create(ARENA_WRITER, err)) ||
        !arena_set_aside(f->inputs, o->pinned_memory, err))
        return false;

    devices_init(&f->devices, o, f->inputs);
    timer_once(f->housekeeping, tidy, TIDY_EVERY);
    return true;
}

static bool loading_is_over(void *context) {
    const fleet *f = context;
    for (size_t i = 0; i < f->shelf_count; i++)
        if (f->shelves[i]->required && !f->shelves[i]->proven && !shelf_is_settled(f->shelves[i]))
            return signals_want_stop();
    return true;
}

bool fleet_load(fleet *f, error *err) {
    if (!devices_choose(&f->devices, false, err)) return signals_want_stop();
    devices_announce(&f->devices);
    f->has_devices = true;
    review(f);
    watcher_start(&f->watcher);
    loop_run_until(loading_is_over, f, FOREVER);

    size_t failed = fleet_count(f, MODEL_FAILED);
    if (failed == 0 || signals_want_stop()) return true;
    if (f->options->exit_on_error)
        return error_set(err, ERR_INVALID, "a model failed to load (--exit-on-error)");
    return fleet_count(f, MODEL_READY) > 0 ||
           error_set(err, ERR_INVALID, "no model could be loaded");
}

bool fleet_close(fleet *f) {
    f->stopping = true;
    loop_free_handle(f->housekeeping);
    loop_free_handle(f->review);
    watcher_close(&f->watcher);
    chores_finish();
    LIST_EACH (&f->everyone, model, in_fleet, m)
        model_stop(m);
    bool clean = devices_stop(&f->devices);

    for (size_t i = 0; i < f->shelf_count; i++)
        shelf_destroy(f->shelves[i]);
    LIST_EACH (&f->everyone, model, in_fleet, m)
        model_destroy(m);
    devices_free(&f->devices);
    scheduler_close(&f->scheduler);
    snapshot_store_close(&f->snapshots);
    arena_destroy(f->inputs);
    free((void *)f->shelves);
    free((void *)f->models);
    return clean;
}
