#include "server/cli/text_batch.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "base/log.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/tasks/text/text_json.h"

/* One request is tokenized or printed while the other runs. */
enum { MOST_UNDER_WAY = 2, MOST_LINES = MOST_WAITING_LINES / MOST_UNDER_WAY };

/* A bad line fails its whole request, whose lines are then tried alone. */
enum { GOES_WITH_OTHERS, GOES_ALONE, HAS_GONE };

typedef struct line_request {
    text_batch *batch;
    size_t first;
    text_order order;
    text_item items[MOST_LINES];
    request request;
} line_request;

static line_request *line_request_of(request *r) {
    return CONTAINER_OF(r, line_request, request);
}

static bool is_stopping(const text_batch *b) {
    return signals_want_stop() || b->output.error.kind != ERR_NONE;
}

/* Leaves the object open for another member. */
static void begin_object(buffer *out, const text_line *line) {
    buffer_putc(out, '{');
    if (line->number == 0) return;
    buffer_printf(out, "\"line\":%zu,\"text\":", line->number);
    json_put_string(out, bytes_of(line->text));
    buffer_putc(out, ',');
}

static void print_object(text_batch *b, size_t index, buffer *object) {
    buffer_putc(object, '}');
    json_lines_put(&b->output, index, b->input->items[index].file, buffer_view(object));
    buffer_free(object);
}

static void note_failure(text_batch *b, size_t index, const char *why) {
    const text_line *line = &b->input->items[index];
    b->failed++;
    progress_clear();
    if (line->number > 0)
        log_error("%s, line %zu: %s", input_file_title(line->file), line->number, why);
    else
        log_error("%s", why);
    buffer object = {0};
    begin_object(&object, line);
    buffer_puts(&object, "\"error\":");
    json_put_string(&object, bytes_of(why));
    print_object(b, index, &object);
}

static void on_failed(request *r, const error *err) {
    const line_request *p = line_request_of(r);
    text_batch *b = p->batch;
    if (is_stopping(b)) return;
    if (p->order.count == 1) {
        note_failure(b, p->first, err->text);
        return;
    }
    memset(b->turns + p->first, GOES_ALONE, p->order.count);
    b->next = MIN(b->next, p->first);
}

static void on_freed(request *r) {
    line_request *p = line_request_of(r);
    p->batch->under_way--;
    free(p);
}

static void deliver(request *r) {
    const line_request *p = line_request_of(r);
    text_batch *b = p->batch;
    const text_result *result = texts_result(r);
    b->truncated += result->truncated;
    for (size_t i = 0; i < p->order.count; i++) {
        buffer object = {0};
        begin_object(&object, &b->input->items[p->first + i]);
        text_json_put(&object, &b->model->info, p->order.task, result, i, b->top);
        b->made++;
        print_object(b, p->first + i, &object);
    }
    request_succeed(r, 0);
    request_release(r);
}

static void launch(text_batch *b, size_t first, size_t count) {
    static const request_events events = {on_failed, on_freed};
    line_request *p = xmalloc(sizeof *p);
    *p = (line_request){.batch = b, .first = first, .order = b->order};
    for (size_t i = 0; i < count; i++)
        p->items[i].first = bytes_of(b->input->items[first + i].text);
    p->order.items = p->items;
    p->order.count = count;
    b->under_way++;
    request_begin(&p->request, b->core, &events, true);
    request_use_model(&p->request, b->model);
    texts_start(&p->request, &p->order, deliver);
}

static bool goes_with_others(const text_batch *b, size_t index) {
    return index < b->input->count && b->turns[index] == GOES_WITH_OTHERS &&
           b->input->items[index].number > 0;
}

/* Called before each sleep of the loop. */
static bool feed(void *context) {
    text_batch *b = context;
    while (!is_stopping(b) && b->next < b->input->count && b->under_way < MOST_UNDER_WAY) {
        size_t first = b->next, count = 1;
        while (count < MOST_LINES && goes_with_others(b, first) &&
               goes_with_others(b, first + count))
            count++;
        bool is_due = b->turns[first] != HAS_GONE;
        if (is_due && !json_lines_have_room(&b->output, first + count - 1)) break;
        b->next += count;
        memset(b->turns + first, HAS_GONE, count);
        const text_line *line = &b->input->items[first];
        if (is_due) line->number > 0 ? launch(b, first, count) : note_failure(b, first, line->text);
    }
    if (b->progress) progress_update(b->progress, b->made + b->failed);
    return b->under_way == 0 || is_stopping(b);
}

void text_batch_run(text_batch *b, model *m, request_core *core) {
    b->model = m;
    b->core = core;
    b->turns = xcalloc(b->input->count, sizeof *b->turns);
    if (b->input->count > 1)
        b->progress =
            progress_start(text_task_names[b->order.task], PROGRESS_ITEMS, 0, b->input->count);

    loop_run_until(feed, b, FOREVER);
    progress_end(b->progress);
    b->progress = NULL;
    request_core_stop(core, &(error){ERR_UNAVAILABLE, "it was interrupted"});
    free(b->turns);
}
