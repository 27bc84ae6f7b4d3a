#include "server/cli/file_batch.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/models/registry.h"

typedef struct file_request {
    list link;
    file_batch *batch;
    const work_item *item;
    task task;
    buffer file;
} file_request;

static file_request *file_request_of(task *t) {
    return CONTAINER_OF(t, file_request, task);
}

static void note_failure(file_batch *c, const work_item *item, const char *why) {
    c->failed++;
    progress_clear();
    log_error("%s: %s", is_standard_stream(item->input) ? "standard input" : item->input, why);
}

static void destroy(file_request *p) {
    file_batch *c = p->batch;
    c->under_way--;
    if (c->progress) progress_update(c->progress, c->made + c->skipped + c->failed);
    list_remove(&p->link);
    task_free(&p->task);
    buffer_free(&p->file);
    free(p);
}

static void on_failed(task *t, const error *err) {
    file_request *p = file_request_of(t);
    if (err->kind != ERR_CANCELLED) note_failure(p->batch, p->item, err->text);
    destroy(p);
}

static void after_writing(task *t) {
    file_request_of(t)->batch->made++;
    destroy(file_request_of(t));
}

static bool write_result(task *t, error *err) {
    const char *path = file_request_of(t)->item->output;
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
    file_request *p = file_request_of(t);
    photo_order order = {TASK_CUTOUT, buffer_view(&p->file), p->batch->options};
    photo_start(t, &order, &p->batch->pixels, after_cutting);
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
    file_request *p = file_request_of(t);
    size_t limit = t->job.model->registry->options->max_body;
    const char *path = p->item->input;
    return (is_standard_stream(path) ? read_standard_input(limit + 1, &p->file, err)
                                     : file_read(path, limit + 1, &p->file, err)) &&
           (p->file.size <= limit ||
            error_set(err, ERR_TOO_LARGE, "it is over the limit of %zu bytes (--max-body)", limit));
}

static void launch(file_batch *c, const work_item *item) {
    file_request *p = xmalloc(sizeof *p);
    *p = (file_request){.batch = c, .item = item};
    list_append(&c->files, &p->link);
    c->under_way++;
    task_init(&p->task, c->model, on_failed);
    task_do(&p->task, ALWAYS_HEAVY, read_photo, after_reading);
}

/* One in each thread and each instance, and one waiting for each. */
static size_t most_under_way(const model *m) {
    size_t places = m->registry->options->threads;
    for (size_t i = 0; i < m->site_count; i++)
        places += m->sites[i].instances;
    return 2 * places;
}

/* Called before each sleep of the loop. */
static bool feed(void *context) {
    file_batch *c = context;
    while (!signals_want_stop() && c->next < c->list->count &&
           c->under_way < most_under_way(c->model)) {
        const work_item *item = &c->list->items[c->next++];
        if (!item->refusal && !item->finished) launch(c, item);
    }
    return c->under_way == 0 || signals_want_stop();
}

bool file_batch_prepare(file_batch *c) {
    for (const work_item *item = c->list->items; item < c->list->items + c->list->count; item++) {
        if (item->refusal) note_failure(c, item, item->refusal);
        c->skipped += item->finished;
    }
    return c->skipped + c->failed < c->list->count;
}

void file_batch_run(file_batch *c) {
    list_init(&c->files);
    budget_init(&c->pixels, c->model->registry->options->image_memory);
    if (c->list->count > 1)
        c->progress =
            progress_start("Cutting out", PROGRESS_ITEMS, c->skipped + c->failed, c->list->count);

    loop_run_until(feed, c, FOREVER);
    progress_end(c->progress);
    c->progress = NULL;
    /* Cancelling one may start another, but ends none but itself. */
    LIST_EACH (&c->files, file_request, link, p)
        task_cancel(&p->task, CANCEL_OVERDUE);
    tasks_await_pool();
}
