#include "server/cli/file_batch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "server/event/loop.h"
#include "server/event/signals.h"

typedef struct file_request {
    file_batch *batch;
    const work_item *item;
    request request;
    buffer file;
    provenance provenance;
    bool is_finished; /* by an earlier run */
    bool is_outdated; /* what lies under its result's name was made from another photo */
} file_request;

static file_request *file_request_of(request *r) {
    return CONTAINER_OF(r, file_request, request);
}

static bool is_stopping(const file_batch *c) {
    return signals_want_stop() || (c->lines && c->lines->error.kind != ERR_NONE);
}

static void note_failure(file_batch *c, const work_item *item, const char *why) {
    c->failed++;
    progress_clear();
    log_error("%s: %s", input_file_title(item->input), why);
    if (c->lines) json_lines_put_error(c->lines, (size_t)(item - c->list->items), item->input, why);
}

static void show_progress(const file_batch *c) {
    if (c->progress) progress_update(c->progress, c->made + c->skipped + c->failed);
}

static void on_freed(request *r) {
    file_request *p = file_request_of(r);
    file_batch *c = p->batch;
    c->under_way--;
    show_progress(c);
    buffer_free(&p->file);
    free(p);
}

static void on_failed(request *r, const error *err) {
    file_request *p = file_request_of(r);
    if (is_stopping(p->batch)) return;
    note_failure(p->batch, p->item, err->text);
    if (p->is_outdated && unlink(p->item->output) == 0)
        log_warning("removed %s, which was made from another photo", p->item->output);
}

static void succeed(request *r) {
    file_request *p = file_request_of(r);
    ++*(p->is_finished ? &p->batch->skipped : &p->batch->made);
    request_succeed(r, 0);
    request_release(r);
}

static bool write_picture(request *r, error *err) {
    file_request *p = file_request_of(r);
    const char *path = p->item->output;
    buffer *data = &photo_result(r)->data;
    const depth_range *depths = &photo_result(r)->depths;
    char remark[64] = "";
    if (p->provenance.task == TASK_DEPTH)
        snprintf(remark, sizeof remark, " range=%.9g,%.9g", depths->least, depths->most);
    if (!is_standard_stream(path))
        return provenance_add(data, &p->provenance, remark, err) && path_make_parents(path, err) &&
               file_replace(path, buffer_view(data), err);
    return (fwrite(data->data, 1, data->size, stdout) == data->size && fflush(stdout) == 0) ||
           error_set(err, ERR_INTERNAL, "cannot write to standard output: %m");
}

static void deliver(request *r) {
    const file_request *p = file_request_of(r);
    const file_batch *c = p->batch;
    if (!c->lines) {
        request_do(r, ALWAYS_HEAVY, write_picture, succeed);
        return;
    }
    json_lines_put(c->lines, (size_t)(p->item - c->list->items), p->item->input,
                   buffer_view(&photo_result(r)->data));
    succeed(r);
}

static void after_reading(request *r) {
    file_request *p = file_request_of(r);
    photo_order order = p->batch->order;
    order.file = buffer_view(&p->file);
    if (p->is_finished)
        succeed(r);
    else
        photo_start(r, &order, deliver);
}

static void judge_earlier_result(file_request *p) {
    const file_batch *c = p->batch;
    const char *path = p->item->output;
    provenance now = {c->order.what, sha256_of(buffer_view(&p->file)), c->method}, earlier;
    p->provenance = now;
    if (!c->list->may_keep || provenance_read(path, &earlier) != ORIGIN_RECORDED) return;
    p->is_outdated = strcmp(earlier.photo.text, now.photo.text) != 0;
    p->is_finished = !p->is_outdated && earlier.task == now.task &&
                     strcmp(earlier.method.text, now.method.text) == 0 &&
                     provenance_is_intact(path);
}

static bool read_photo(request *r, error *err) {
    file_request *p = file_request_of(r);
    size_t limit = r->job->model->options->max_body;
    if (!input_file_read(p->item->input, limit + 1, &p->file, err)) return false;
    if (p->file.size > limit)
        return error_set(err, ERR_TOO_LARGE, "it is over the limit of %zu bytes (--max-body)",
                         limit);
    if (!p->batch->lines) judge_earlier_result(p);
    return true;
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

static bool has_room(const file_batch *c) {
    return c->under_way < most_under_way(c->model) &&
           (!c->lines || json_lines_have_room(c->lines, c->next));
}

/* Called before each sleep of the loop. */
static bool feed(void *context) {
    file_batch *c = context;
    while (!is_stopping(c) && c->next < c->list->count && has_room(c)) {
        const work_item *item = &c->list->items[c->next++];
        if (!item->refusal) {
            launch(c, item);
            continue;
        }
        note_failure(c, item, item->refusal);
        show_progress(c);
    }
    return c->under_way == 0 || is_stopping(c);
}

bool file_batch_refuse_all(file_batch *c) {
    const work_item *items = c->list->items, *end = items + c->list->count;
    for (const work_item *item = items; item < end; item++)
        if (!item->refusal) return false;
    for (const work_item *item = items; item < end; item++)
        note_failure(c, item, item->refusal);
    return true;
}

void file_batch_run(file_batch *c, request_core *core) {
    c->core = core;
    if (c->list->count > 1)
        c->progress = progress_start(c->label, PROGRESS_ITEMS, 0, c->list->count);

    loop_run_until(feed, c, FOREVER);
    progress_end(c->progress);
    c->progress = NULL;
    request_core_stop(core, &(error){ERR_UNAVAILABLE, "it was interrupted"});
}
