#include "server/cutout/conveyor.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "server/loop.h"
#include "server/models/fleet.h"
#include "server/signals.h"

typedef struct parcel {
    list link;
    conveyor *conveyor;
    const work_item *item;
    task task;
    buffer file;
} parcel;

static parcel *parcel_of(task *t) {
    return CONTAINER_OF(t, parcel, task);
}

static void note_failure(conveyor *c, const work_item *item, const char *why) {
    c->failed++;
    progress_clear();
    log_error("%s: %s", is_standard_stream(item->input) ? "standard input" : item->input, why);
}

static void destroy(parcel *p) {
    conveyor *c = p->conveyor;
    c->under_way--;
    if (c->progress) progress_update(c->progress, c->made + c->skipped + c->failed);
    list_remove(&p->link);
    task_free(&p->task);
    buffer_free(&p->file);
    free(p);
}

static void on_failed(task *t, const error *err) {
    parcel *p = parcel_of(t);
    if (err->kind != ERR_CANCELLED) note_failure(p->conveyor, p->item, err->text);
    destroy(p);
}

static void after_writing(task *t) {
    parcel_of(t)->conveyor->made++;
    destroy(parcel_of(t));
}

static bool write_result(task *t, error *err) {
    const char *path = parcel_of(t)->item->output;
    bytes data = buffer_view(&photo_result(t)->data);
    if (!is_standard_stream(path))
        return path_make_parents(path, err) && file_replace(path, data, err);
    return (fwrite(data.data, 1, data.size, stdout) == data.size && fflush(stdout) == 0) ||
           error_set(err, ERR_INTERNAL, "cannot write to standard output: %m");
}

static void after_cutting(task *t) {
    task_do(t, ALWAYS_HEAVY, write_result, after_writing);
}

static void after_reading(task *t) {
    parcel *p = parcel_of(t);
    photo_order order = {TASK_CUTOUT, buffer_view(&p->file), p->conveyor->options};
    photo_start(t, &order, &p->conveyor->pixels, after_cutting);
}

/* Not through /dev/stdin, which cannot be opened if it is a socket. */
static bool read_standard_input(size_t limit, buffer *out, error *err) {
    while (out->size < limit && !feof(stdin) && !ferror(stdin)) {
        size_t wanted = MIN(limit - out->size, 64 * KIB);
        char *room = buffer_reserve(out, wanted);
        out->size += fread(room, 1, wanted, stdin);
    }
    return !ferror(stdin) || error_set(err, ERR_INVALID, "cannot read it: %m");
}

static bool read_photo(task *t, error *err) {
    parcel *p = parcel_of(t);
    size_t limit = t->job.model->fleet->options->max_body;
    const char *path = p->item->input;
    return (is_standard_stream(path) ? read_standard_input(limit + 1, &p->file, err)
                                     : file_read(path, limit + 1, &p->file, err)) &&
           (p->file.size <= limit ||
            error_set(err, ERR_TOO_LARGE, "it is over the limit of %zu bytes (--max-body)", limit));
}

static void launch(conveyor *c, const work_item *item) {
    parcel *p = xmalloc(sizeof *p);
    *p = (parcel){.conveyor = c, .item = item};
    list_append(&c->parcels, &p->link);
    c->under_way++;
    task_init(&p->task, c->model, on_failed);
    task_do(&p->task, ALWAYS_HEAVY, read_photo, after_reading);
}

/* One in each thread and each instance, and one waiting for each. */
static size_t most_under_way(const model *m) {
    size_t places = m->fleet->options->threads;
    for (size_t i = 0; i < m->site_count; i++)
        places += m->sites[i].instances;
    return 2 * places;
}

/* Called before each sleep of the loop. */
static bool feed(void *context) {
    conveyor *c = context;
    while (!signals_want_stop() && c->next < c->list->count &&
           c->under_way < most_under_way(c->model)) {
        const work_item *item = &c->list->items[c->next++];
        if (!item->refusal && !item->finished) launch(c, item);
    }
    return c->under_way == 0 || signals_want_stop();
}

bool conveyor_prepare(conveyor *c) {
    for (const work_item *item = c->list->items; item < c->list->items + c->list->count; item++) {
        if (item->refusal) note_failure(c, item, item->refusal);
        c->skipped += item->finished;
    }
    return c->skipped + c->failed < c->list->count;
}

void conveyor_run(conveyor *c) {
    list_init(&c->parcels);
    budget_init(&c->pixels, c->model->fleet->options->image_memory);
    if (c->list->count > 1)
        c->progress =
            progress_start("Cutting out", PROGRESS_ITEMS, c->skipped + c->failed, c->list->count);

    loop_run_until(feed, c, FOREVER);
    progress_end(c->progress);
    c->progress = NULL;
    /* Cancelling one may start another, but ends none but itself. */
    LIST_EACH (&c->parcels, parcel, link, p)
        task_cancel(&p->task, CANCEL_OVERDUE);
    tasks_await_pool();
}
