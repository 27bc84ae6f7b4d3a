#include "server/cli/file_batch.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "server/event/loop.h"
#include "server/event/signals.h"

typedef struct file_request {
    file_batch *batch;
    const work_item *item;
    request request;
    buffer file;
} file_request;

static file_request *file_request_of(request *r) {
    return CONTAINER_OF(r, file_request, request);
}

static void note_failure(file_batch *c, const work_item *item, const char *why) {
    c->failed++;
    progress_clear();
    log_error("%s: %s", is_standard_stream(item->input) ? "standard input" : item->input, why);
}

static void on_freed(request *r) {
    file_request *p = file_request_of(r);
    file_batch *c = p->batch;
    c->under_way--;
    if (c->progress) progress_update(c->progress, c->made + c->skipped + c->failed);
    buffer_free(&p->file);
    free(p);
}

static void on_failed(request *r, const error *err) {
    if (!signals_want_stop()) note_failure(file_request_of(r)->batch, file_request_of(r)->item, err->text);
}

static void after_writing(request *r) {
    file_request_of(r)->batch->made++;
    request_succeed(r, 0);
    request_release(r);
}

static bool write_result(request *r, error *err) {
    const char *path = file_request_of(r)->item->output;
    bytes data = buffer_view(&photo_result(r)->data);
    if (!is_standard_stream(path))
        return path_make_parents(path, err) && file_replace(path, data, err);
    return (fwrite(data.data, 1, data.size, stdout) == data.size && fflush(stdout) == 0) ||
           error_set(err, ERR_INTERNAL, "cannot write to standard output: %m");
}

static void after_cutting(request *r) {
    request_do(r, ALWAYS_HEAVY, write_result, after_writing);
}

static void after_reading(request *r) {
    file_request *p = file_request_of(r);
    photo_order order = {TASK_CUTOUT, buffer_view(&p->file), p->batch->options};
    photo_start(r, &order, after_cutting);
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

static bool read_photo(request *r, error *err) {
    file_request *p = file_request_of(r);
    size_t limit = r->job->model->options->max_body;
    const char *path = p->item->input;
    return (is_standard_stream(path) ? read_standard_input(limit + 1, &p->file, err)
                                     : file_read(path, limit + 1, &p->file, err)) &&
           (p->file.size <= limit ||
            error_set(err, ERR_TOO_LARGE, "it is over the limit of %zu bytes (--max-body)", limit));
}

static void launch(file_batch *c, const work_item *item) {
    static const request_events events = {on_failed, on_freed};
    file_request *p = xmalloc(sizeof *p);
    *p = (file_request){.batch = c, .item = item};
    c->under_way++;
    request_begin(&p->request, c->core, &events, true);
    request_use_model(&p->request, c->model);
    request_do(&p->request, ALWAYS_HEAVY, read_photo, after_reading);
}

/* One in each thread and each instance, and one waiting for each. */
static size_t most_under_way(const model *m) {
    size_t places = m->info.options->threads;
    for (size_t i = 0; i < m->deployment.site_count; i++)
        places += m->deployment.sites[i].instances;
    return MIN(2 * places, m->info.settings.queue_limit);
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

void file_batch_run(file_batch *c, request_core *core) {
    c->core = core;
    if (c->list->count > 1)
        c->progress =
            progress_start("Cutting out", PROGRESS_ITEMS, c->skipped + c->failed, c->list->count);

    loop_run_until(feed, c, FOREVER);
    progress_end(c->progress);
    c->progress = NULL;
    request_core_stop(core, &(error){ERR_UNAVAILABLE, "it was interrupted"});
}
