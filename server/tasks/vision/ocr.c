#include "server/tasks/vision/ocr.h"

#include <stdlib.h>

#include "image/backdrop.h"
#include "image/decode.h"
#include "image/reading_order.h"
#include "server/tasks/vision/line_finder.h"
#include "server/tasks/vision/line_reader.h"

#define USUAL_THRESHOLD 0.5

/* Pages under way share the models line by line, so very many would all end late, and together. */
enum { PAGES_AT_ONCE = 8, PAGES_PER_CORE = 2 };

/* What ordering takes: each line's copy before and after, its box, and its place. */
#define ORDER_BYTES_PER_LINE                                                                       \
    (2 * sizeof(text_line) + sizeof(rectangle) + sizeof(size_t) + READING_ORDER_BYTES_PER_LINE)

typedef struct page {
    photo_source source;
    error fault;     /* of a file of a list, which then has nothing more done to it */
    uint64_t memory; /* that it has waited for */
    image photo;
    uint8_t ground[3];
    line_finder finder;
    job *detection;
    line_reader reader;
} page;

typedef struct ocr {
    const photo_options *options;
    request_step *next;
    result *result;    /* for one file */
    result_list *list; /* or for several */
    request *request;
    bool has_turn; /* it counts among its plan's pages */
    page page;
} ocr;

static void pass_turn(ocr *o) {
    ocr_plan *plan = o->request->steps->plan;
    plan->pages--;
    o->has_turn = false;
    if (list_empty(&plan->waiting)) return;
    bool is_overloaded = overload_is_on(&o->request->model->deployment.queue.overload);
    waiter *w = CONTAINER_OF(is_overloaded ? plan->waiting.prev : plan->waiting.next, waiter, link);
    list_remove(&w->link);
    w->wake(w);
}

static void clear_ocr(void *state) {
    ocr *o = state;
    page *p = &o->page;
    if (o->has_turn) pass_turn(o);
    image_free(&p->photo);
    line_finder_free(&p->finder);
    line_reader_free(&p->reader);
    *p = (page){0};
}

static ocr *ocr_of(const request *r) {
    return request_attachment(r, clear_ocr);
}

/* Whether the request goes on, although work on its page has failed. */
static bool tolerate(ocr *o, const error *err) {
    o->page.fault = *err;
    return o->list;
}

static bool has_fault(const page *p) {
    return p->fault.kind != ERR_NONE;
}

/* A page never gives back a part of its memory, since it would have to wait for it again. */
static void await_memory(request *r, uint64_t beside_photo, request_step *next) {
    page *p = &ocr_of(r)->page;
    p->memory = MAX(p->memory, 4 * p->source.pixels + beside_photo);
    request_await_pixels(r, p->memory, next);
}

static void begin_page(request *r);

static void end_page(request *r) {
    ocr *o = ocr_of(r);
    clear_ocr(o);
    if (o->list) request_release_pixels(r);
    if (o->list && o->list->reported < o->list->count) {
        begin_page(r);
        return;
    }
    if (!o->list) request_set_pixels(r, o->result->data.size);
    request_give_up_place(r);
    o->next(r);
}

static reading without_outer_spaces(reading read, const charged_buffer *text) {
    while (read.size > 0 && text->data.data[read.start] == ' ')
        read.start++, read.size--;
    while (read.size > 0 && text->data.data[read.start + read.size - 1] == ' ')
        read.size--;
    return read;
}

static bool write_lines(const ocr *o, result *out, error *err) {
    const line_reader *l = &o->page.reader;
    const number_list *threshold = &o->options->threshold;
    text_line *kept = xcalloc(2 * l->count, sizeof *kept), *ordered = kept + l->count;
    rectangle *boxes = xcalloc(l->count, sizeof *boxes);
    size_t *order = xcalloc(l->count, sizeof *order), count = 0;
    for (const turning_line *line = l->lines; line < l->lines + l->count; line++) {
        double score = line->best.reading.score;
        if (score == 0 || score < (threshold->count ? threshold->values[0] : USUAL_THRESHOLD))
            continue;
        boxes[count] = line->best.box;
        kept[count++] =
            (text_line){line->best.box, without_outer_spaces(line->best.reading, &l->text)};
    }
    reading_order(boxes, count, l->axis + M_PI * l->is_reversed, o->options->columns, order);
    for (size_t i = 0; i < count; i++)
        ordered[i] = kept[order[i]];
    bool ok = ocr_result_write(ordered, count, &l->text, image_size_of(&o->page.photo), out, err);
    free(order);
    free(boxes);
    free(kept);
    return ok;
}

static bool report(request *r, error *err) {
    ocr *o = ocr_of(r);
    if (!o->list) return write_lines(o, o->result, err);
    result made = {0};
    if (!has_fault(&o->page)) write_lines(o, &made, &o->page.fault);
    bool ok = result_list_add(o->list, r, &made, &o->page.fault, err);
    buffer_free(&made.data);
    return ok;
}

static void start_report(request *r) {
    request_do(r, ALWAYS_HEAVY, report, end_page);
}

static void start_reading(request *r) {
    request_give_up_place(r); /* or overload could displace a page that is nearly done */
    line_reader_start(&ocr_of(r)->page.reader, start_report);
}

static bool read_map(request *r, error *err) {
    ocr *o = ocr_of(r);
    page *p = &o->page;
    const job *j = p->detection;
    if (j->error.kind != ERR_NONE) *err = j->error;
    if (j->error.kind != ERR_NONE || !line_finder_read(&p->finder, j->outputs, err)) {
        if (err->kind == ERR_INVALID)
            pipeline_blame_step(&r->job->model->settings.pipeline, OCR_DETECTOR, err);
        return tolerate(o, err);
    }
    if (!p->finder.is_done) return true;
    p->reader = (line_reader){.request = r, .photo = &p->photo, .ground = p->ground};
    line_reader_take(&p->reader, line_finder_boxes(&p->finder), line_finder_count(&p->finder));
    return true;
}

static void go_on_finding(request *r);

static void after_detection(request *r) {
    request_do(r, ALWAYS_HEAVY, read_map, go_on_finding);
}

static void run_detector(request *r) {
    request_run_jobs(r, &ocr_of(r)->page.detection, 1, after_detection);
}

static bool feed_detector(request *r, error *err) {
    page *p = &ocr_of(r)->page;
    return line_finder_feed(&p->finder, p->detection, err);
}

static void start_detection(request *r) {
    job *j = request_add_job(r, r->steps->items[OCR_DETECTOR].model);
    j->continues = j->waits_in_turn = true;
    request_tolerate_refusal(j);
    ocr_of(r)->page.detection = j;
    request_do(r, ALWAYS_HEAVY, feed_detector, run_detector);
}

static void go_on_finding(request *r) {
    page *p = &ocr_of(r)->page;
    if (p->detection) request_drop_job(p->detection);
    p->detection = NULL;
    if (has_fault(p))
        start_report(r);
    else if (!p->finder.is_done)
        await_memory(r, line_finder_memory(&p->finder), start_detection);
    else
        await_memory(r,
                     line_reader_plan_memory(&p->reader) + p->reader.count * ORDER_BYTES_PER_LINE,
                     start_reading);
}

static bool decode(request *r, error *err) {
    ocr *o = ocr_of(r);
    page *p = &o->page;
    const ocr_plan *plan = r->steps->plan;
    if (!image_decode(p->source.file, (decode_options){.pixels = p->source.pixels}, &p->photo, err))
        return tolerate(o, err);
    if (!image_is_opaque(p->source.file)) backdrop_add(&p->photo);
    backdrop_of_border(&p->photo, p->ground);
    line_finder_begin(&p->finder, r, &plan->steps[OCR_DETECTOR], &p->photo, p->ground);
    return true;
}

static void start_decoding(request *r) {
    request_do(r, ALWAYS_HEAVY, decode, go_on_finding);
}

static void take_turn(request *r) {
    ocr *o = ocr_of(r);
    page *p = &o->page;
    ((ocr_plan *)r->steps->plan)->pages++;
    o->has_turn = true;
    p->memory = p->source.pixels * image_decode_bytes_per_pixel(p->source.file);
    await_memory(r, line_finder_usual_memory(p->source.pixels), start_decoding);
}

static void after_measuring(request *r) {
    ocr_plan *plan = r->steps->plan;
    size_t most = MAX(PAGES_AT_ONCE, PAGES_PER_CORE * r->job->model->options->threads);
    if (has_fault(&ocr_of(r)->page))
        start_report(r);
    else if (plan->pages < most)
        take_turn(r);
    else
        request_wait(r, &plan->waiting, take_turn);
}

static bool measure(request *r, error *err) {
    ocr *o = ocr_of(r);
    return has_fault(&o->page) ||
           photo_source_measure(&o->page.source, TASK_OCR, r->job->model->options, err) ||
           tolerate(o, err);
}

static void begin_page(request *r) {
    ocr *o = ocr_of(r);
    const photo_file *file = o->list ? &o->list->files[o->list->reported] : NULL;
    if (file) o->page.source.file = file->data;
    if (file && file->fault) error_format(&o->page.fault, ERR_INVALID, "%s", file->fault);
    request_do(r, ALWAYS_HEAVY, measure, after_measuring);
}

void ocr_start(request *r, const photo_order *order, result *out, request_step *next) {
    ocr *o = request_attach(r, sizeof *o, clear_ocr);
    *o = (ocr){&order->options, next, .request = r, .result = out, .page.source.file = order->file};
    begin_page(r);
}

void ocr_start_list(request *r, const photo_order *order, result_list *out, request_step *next) {
    ocr *o = request_attach(r, sizeof *o, clear_ocr);
    *o = (ocr){&order->options, next, .request = r, .list = out};
    begin_page(r);
}
