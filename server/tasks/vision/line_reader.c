#include "server/tasks/vision/line_reader.h"

#include <stdlib.h>

#include "base/best_score.h"
#include "image/crop.h"
#include "image/reading_order.h"
#include "server/tasks/vision/canvas.h"

/* A CPU has a line running on each core, and one ready for it. A GPU has a few batches' worth. */
enum { LINES_PER_CORE = 2, BATCHES_AT_ONCE = 4, MOST_IN_BATCHES = 128 };
/* On a CPU the recogniser costs in proportion to a line's width, and it reads clear print as well
 * when that is less, until the characters get so few steps that doubled letters merge. So the
 * longest lines of a full page are read first, and show how far the rest may be squeezed. One of
 * those is read again at its own width if it comes out crowded, or with a character in doubt. */
#define LEAST_SQUEEZE 0.95
#define MOST_SQUEEZE 0.7
#define USUAL_CROWDING 0.56
#define MOST_CROWDING 0.62
#define SURE_LINE 0.98
#define SURE_CHARACTER 0.7
enum { PROBES = 2, FULL_PAGE = 12 };                /* lines */
enum { SQUEEZED_LENGTH = 8, SQUEEZED_HEIGHT = 20 }; /* the least, in heights and in pixels */

/* In pixels. With less around it, a lone character is more often misread. */
enum { NARROWEST = 128 };
/* For a direction model that takes any size. */
enum { DIRECTION_WIDTH = 192, DIRECTION_HEIGHT = 48 };

/* A line on its way through one model. */
typedef struct line_run {
    request request;
    line_reader *reader;
    turning_line *line;
    rectangle part;
    pixel_format canvas;
    bool is_squeezed, needs_another;
} line_run;

static int by_falling_length(const void *a, const void *b) {
    const rectangle *x = &((const turning_line *)a)->box, *y = &((const turning_line *)b)->box;
    double longer = y->width / y->height - x->width / x->height;
    return (longer > 0) - (longer < 0);
}

void line_reader_take(line_reader *l, const rectangle *boxes, size_t count) {
    l->text.request = l->request;
    l->axis = reading_angle(boxes, count);
    l->lines = xcalloc(count, sizeof *l->lines);
    for (; l->count < count; l->count++)
        l->lines[l->count] = line_turns_begin(boxes[l->count], l->axis);
    /* Lines of like length then meet in the queue, and the last to end are the quickest. */
    qsort(l->lines, count, sizeof *l->lines, by_falling_length);
}

void line_reader_free(line_reader *l) {
    free(l->lines);
    charged_free(&l->text);
    *l = (line_reader){0};
}

static const ocr_step *step_of(const line_reader *l, size_t role) {
    const ocr_plan *plan = l->request->steps->plan;
    return &plan->steps[role];
}

static bool has_direction(const line_reader *l) {
    return l->request->steps->count > OCR_DIRECTION;
}

static bool is_on_cpu(const line_reader *l, size_t role) {
    const device *on = deployment_device(&l->request->steps->items[role].model->deployment);
    return !on || device_is_cpu(on);
}

/* The middle of the line, as it is. Squeezed to fit, a long one is little better than a guess. */
static pixel_format frame_for_direction(const line_reader *l, rectangle *part) {
    const ocr_step *step = step_of(l, OCR_DIRECTION);
    const image_settings *s = &step->model->settings.image;
    pixel_format f = ocr_step_canvas(step, (image_size){DIRECTION_WIDTH, DIRECTION_HEIGHT});
    f.width = s->width ? (uint32_t)s->width : DIRECTION_WIDTH;
    f.height = s->height ? (uint32_t)s->height : DIRECTION_HEIGHT;
    double scale = f.height / part->height;
    part->width = fmin(part->width, f.width / scale);
    f.place = (placement){(uint32_t)fmax(round(part->width * scale), 1), f.height, 0, 0};
    f.pad_with_zero = true;
    return f;
}

/* A power of two, or one and a half times one. */
static uint32_t bucket_for(uint32_t width) {
    uint32_t bucket = NARROWEST;
    while (bucket + bucket / 2 < width)
        bucket *= 2;
    return bucket < width ? bucket + bucket / 2 : bucket;
}

/* 1 for none. A higher box leaves the same letters fewer steps. */
static double squeeze_for(const line_reader *l, const turning_line *line) {
    rectangle part = line_turns_next(line);
    if (l->squeeze == 0 || line->tried > 0 || line->needs_width || part.height < SQUEEZED_HEIGHT ||
        part.width < SQUEEZED_LENGTH * part.height)
        return 1;
    double squeeze = l->squeeze * fmax(part.height / l->probe_height, 1);
    return squeeze <= LEAST_SQUEEZE ? fmax(squeeze, MOST_SQUEEZE) : 1;
}

static void learn_from_probes(line_reader *l) {
    l->probe_height = INFINITY;
    for (const turning_line *probe = l->lines; probe < l->lines + PROBES; probe++) {
        const reading *read = &probe->best.reading;
        l->squeeze =
            fmax(l->squeeze, read->score < SURE_LINE ? 1 : read->crowding / USUAL_CROWDING);
        l->probe_height = fmin(l->probe_height, probe->box.height);
    }
}

/* `length` is in heights. */
static pixel_format frame_for_reading(const line_reader *l, double length) {
    enum { EXACTNESS = 256 };
    const ocr_step *step = step_of(l, OCR_RECOGNIZER);
    const image_settings *s = &step->model->settings.image;
    image_size size = {(uint32_t)fmax(EXACTNESS * length, 1), EXACTNESS};
    pixel_format f = ocr_step_canvas(step, size);
    if (s->fit != FIT_PAD || s->width) return f;
    /* Only lines of one width share a batch, and a GPU plans anew for each. */
    f.width = is_on_cpu(l, OCR_RECOGNIZER) ? MAX(f.width, NARROWEST) : bucket_for(f.width);
    return f;
}

static image_size crop_size(const pixel_format *f) {
    return placement_size(f->place, (image_size){f->width, f->height});
}

/* The crop, its copy on the way to the input, and the input. */
static uint64_t memory_for(const pixel_format *f) {
    image_size crop = crop_size(f);
    return (uint64_t)f->width * f->height * f->channels * datatype_width(f->type) +
           (uint64_t)crop.width * crop.height * 8;
}

static size_t most_running(const line_reader *l, size_t role) {
    const model_info *m = step_of(l, role)->model;
    return is_on_cpu(l, role) ? LINES_PER_CORE * m->options->threads
                              : MIN(BATCHES_AT_ONCE * m->settings.max_batch, MOST_IN_BATCHES);
}

uint64_t line_reader_plan_memory(line_reader *l) {
    if (l->count == 0) return 0;
    rectangle longest = l->lines->box;
    pixel_format f = frame_for_reading(l, longest.width / longest.height);
    uint64_t each = memory_for(&f);
    if (has_direction(l)) {
        f = frame_for_direction(l, &longest);
        each = MAX(each, memory_for(&f));
    }
    uint64_t wanted = each * MIN(l->count, most_running(l, OCR_RECOGNIZER));
    l->room = MAX(MIN(wanted, l->request->job->model->options->image_memory / 4), each);
    return l->room + l->count * sizeof *l->lines;
}

static line_run *run_of(request *r) {
    return CONTAINER_OF(r, line_run, request);
}

static bool feed(request *r, error *err) {
    const line_run *run = run_of(r);
    const line_reader *l = run->reader;
    image_size size = crop_size(&run->canvas);
    image crop;
    if (!image_create(size.width, size.height, 4, &crop, err)) return false;
    crop_sample(l->photo, run->part, l->ground, &crop);
    bool ok = ocr_step_feed(step_of(l, l->role), &crop, &run->canvas, r->job, err);
    image_free(&crop);
    return ok;
}

static bool read_direction(request *r, error *err) {
    const best_score *best = best_scores(r->job->outputs);
    if (best_score_count(r->job->outputs) != 1 || best->classes != 2)
        return error_set(err, ERR_INVALID, "its output is not two scores for a line");
    run_of(r)->line->upside_down = best->index ? best->probability : 1 - best->probability;
    return true;
}

static bool read_text(request *r, error *err) {
    line_run *run = run_of(r);
    reading read;
    if (!ctc_read(r->job->outputs, &r->job->model->recipe.dictionary, &run->reader->text, &read,
                  err))
        return false;
    bool is_cramped =
        run->is_squeezed && (read.weakest < SURE_CHARACTER || read.crowding > MOST_CROWDING);
    run->line->needs_width |= is_cramped;
    run->needs_another = is_cramped || line_turns_note(run->line, read);
    return true;
}

static void succeed(request *r) {
    request_succeed(r, 0);
    request_release(r);
}

/* This is little work, and being on the loop lets all the lines share their text. */
static void after_run(request *r) {
    request_do(r, 0, run_of(r)->reader->role == OCR_DIRECTION ? read_direction : read_text,
               succeed);
}

static void after_feeding(request *r) {
    request_run_jobs(r, &r->job, 1, after_run);
}

static void on_failed(request *r, const error *err) {
    const line_reader *l = run_of(r)->reader;
    error blamed = *err;
    if (request_is_over(l->request)) return;
    pipeline_blame_step(&l->request->job->model->settings.pipeline, l->role, &blamed);
    request_fail(l->request, &blamed);
}

static void on_freed(request *r);

/* False if it must wait until another has ended. */
static bool launch(line_reader *l, turning_line *line, bool may_wait) {
    static const request_events events = {on_failed, on_freed};
    bool reads = l->role == OCR_RECOGNIZER;
    rectangle part = reads ? line_turns_next(line) : line->box;
    double squeeze = reads ? squeeze_for(l, line) : 1;
    pixel_format canvas = reads ? frame_for_reading(l, squeeze * part.width / part.height)
                                : frame_for_direction(l, &part);
    bool is_full =
        l->running >= most_running(l, l->role) || l->held + memory_for(&canvas) > l->room;
    if (may_wait && l->running > 0 && is_full) return false;

    line_run *run = xmalloc(sizeof *run);
    *run = (line_run){
        .reader = l, .line = line, .part = part, .canvas = canvas, .is_squeezed = squeeze < 1};
    l->running++;
    l->held += memory_for(&canvas);
    request_begin_child(&run->request, l->request, &l->request->steps->items[l->role], &events);
    job *j = run->request.job;
    j->wants_best = j->continues = j->waits_in_turn = true;
    /* A batch would be no quicker there, and would leave the other cores idle. */
    j->alone = reads && is_on_cpu(l, l->role);
    request_do(&run->request, ALWAYS_HEAVY, feed, after_feeding);
    return true;
}

static bool has_probes(const line_reader *l) {
    return step_of(l, OCR_RECOGNIZER)->reads_squeezed && is_on_cpu(l, OCR_RECOGNIZER) &&
           l->count >= MAX(FULL_PAGE, most_running(l, OCR_RECOGNIZER)) &&
           !line_turns_are_unclear(&l->lines[PROBES - 1]);
}

/* False if there is none. */
static bool begin_next_stage(line_reader *l) {
    if (++l->stage == STAGE_PROBES) {
        l->is_reversed = line_turns_seem_reversed(l->lines, l->count, l->axis);
        l->role = OCR_RECOGNIZER;
        l->started = 0;
        l->end = has_probes(l) ? PROBES : 0;
    } else if (l->stage == STAGE_LONG_LINES) {
        if (l->end > 0) learn_from_probes(l);
        while (l->end < l->count && !line_turns_are_unclear(&l->lines[l->end]))
            l->end++;
    } else {
        /* The direction model can be wrong about a whole page of small print. */
        l->is_reversed = line_turns_read_reversed(l->lines, l->count, l->axis, l->is_reversed);
        l->end = l->count;
    }
    for (size_t i = l->started; i < l->end; i++)
        line_turns_plan(&l->lines[i], l->axis, l->is_reversed);
    return l->stage < STAGE_DONE;
}

static void go_on(line_reader *l) {
    do {
        while (l->started < l->end && launch(l, &l->lines[l->started], true))
            l->started++;
        if (l->running > 0) return;
    } while (begin_next_stage(l));
    l->next(l->request);
}

static void on_freed(request *r) {
    line_run *run = run_of(r);
    line_reader *l = run->reader;
    turning_line *again = run->needs_another ? run->line : NULL;
    l->running--;
    l->held -= memory_for(&run->canvas);
    free(run);
    if (request_is_over(l->request)) return;
    if (again) launch(l, again, false);
    go_on(l);
}

void line_reader_start(line_reader *l, request_step *next) {
    l->next = next;
    l->role = OCR_DIRECTION;
    while (has_direction(l) && l->end < l->count && line_turns_may_ask(&l->lines[l->end]))
        l->end++;
    go_on(l);
}
