#include "server/optimize/feeding.h"

#include <stdlib.h>

#include "base/file.h"
#include "config/text_file.h"
#include "image/decode.h"
#include "server/api/infer_message.h"
#include "server/models/trial_job.h"
#include "server/tasks/text/text_encode.h"
#include "server/tasks/text/text_feed.h"
#include "server/tasks/vision/photo.h"
#include "server/tasks/vision/tile_model.h"

typedef struct feeding {
    const sample_origin *origin;
    sample_facts *facts;
    request_step *next;
    buffer file;
    photo_order order; /* which is for no task, so that only the input is made */
    photo_input photo;
} feeding;

static void clear_feeding(void *state) {
    feeding *f = state;
    buffer_free(&f->file);
    photo_input_free(&f->photo);
}

static feeding *feeding_of(const request *r) {
    return request_attachment(r, clear_feeding);
}

static bool read_file(request *r, error *err) {
    feeding *f = feeding_of(r);
    size_t limit = r->job->model->options->max_body;
    return file_read(f->origin->name, limit + 1, &f->file, err) &&
           (f->file.size <= limit ||
            error_set(err, ERR_TOO_LARGE, "it is over the limit of %zu bytes (--max-body)", limit));
}

static bool takes_tiles(const model_info *m) {
    return answer_form_of(m, SAMPLES_PHOTOS) == ANSWER_PICTURE;
}

/* The others would take as long again each, and show little more. */
static bool feed_middle_tile(job *j, const photo_source *source, error *err) {
    image photo = {0}, tile = {0};
    image_size size;
    bool ok = image_decode(source->file, (decode_options){.pixels = source->pixels, .full = &size},
                           &photo, err);
    if (ok) {
        tile_terms terms = tile_terms_of(j->model);
        tiling t = tiling_plan(size, &terms);
        size_t middle = (size_t)(t.down.count / 2) * t.across.count + t.across.count / 2;
        ok = image_create(t.across.tile, t.down.tile, 4, &tile, err);
        if (ok) tiling_cut(&t, &photo, middle, &tile);
    }
    ok = ok && tile_feed(j, &tile, err);
    image_free(&photo);
    image_free(&tile);
    return ok;
}

static bool decode_photo(request *r, error *err) {
    feeding *f = feeding_of(r);
    if (takes_tiles(r->job->model)) return feed_middle_tile(r->job, f->photo.sources, err);
    if (!photo_input_decode(&f->photo, r->job, err)) return false;
    f->facts->photo = f->photo.run.size;
    f->facts->canvas = f->photo.run.canvas;
    return true;
}

static void with_pixels(request *r) {
    request_do(r, ALWAYS_HEAVY, decode_photo, feeding_of(r)->next);
}

static void after_measuring(request *r) {
    const photo_input *in = &feeding_of(r)->photo;
    request_await_pixels(r, in->memory + (takes_tiles(r->job->model) ? 0 : in->canvas),
                         with_pixels);
}

static bool measure_photo(request *r, error *err) {
    feeding *f = feeding_of(r);
    if (!read_file(r, err)) return false;
    photo_input_init(&f->photo, &f->order, r->job->model, 1);
    f->photo.sources->file = buffer_view(&f->file);
    return photo_input_measure(&f->photo, err);
}

static bool feed_text(request *r, error *err) {
    const feeding *f = feeding_of(r);
    const model_info *m = r->job->model;
    sample_facts *facts = f->facts;
    text_order order = {.task = m->text.task};
    text_item item = {.first = facts->text = bytes_of(f->origin->text)};
    if (f->origin->document) item.second = bytes_of(f->origin->document);
    bytes prefix;
    if (!text_order_check(&order, m, err) || !text_order_find_prefix(&order, m, &prefix, err) ||
        !text_encode(r, &order, prefix, &item, NULL, &facts->tokens, err) ||
        (prefix.size > 0 && !m->text.pools_prefix &&
         !text_count_prefix(r, prefix, &facts->unpooled, err)))
        return false;
    facts->prefix_size = prefix.size;
    size_t length = text_fed_length(&m->text, facts->tokens.count);
    char *room = job_alloc(r->job, text_feed_size(m, 1, length), err);
    return room && text_feed(r->job, &facts->tokens, room);
}

static bool feed_request(request *r, error *err) {
    feeding *f = feeding_of(r);
    body b = {.split = NO_SPLIT};
    inference asked = {.job = r->job};
    bool ok = read_file(r, err) && text_file_decode("it", buffer_view(&f->file), &b.text, err);
    memset(buffer_reserve(&b.text, JSON_PADDING), 0, JSON_PADDING);
    ok = ok && inference_read(&asked, &b, err) &&
         (asked.shared_inputs.size == 0 ||
          error_set(err, ERR_INVALID, "its inputs lie in shared memory, and must be in the file"));
    inference_free(&asked);
    buffer_free(&b.text);
    return ok;
}

static void after_request(request *r) {
    if (photo_is_encoded(r->job))
        photo_decode_input(r, feeding_of(r)->next);
    else
        feeding_of(r)->next(r);
}

static bool make_up(request *r, error *err) {
    return trial_job_fill(r->job, feeding_of(r)->origin->made_up, err);
}

void feeding_start(request *r, const sample_origin *origin, sample_facts *facts,
                   request_step *next) {
    feeding *f = request_attach(r, sizeof *f, clear_feeding);
    *f = (feeding){.origin = origin, .facts = facts, .next = next};
    switch (facts->kind) {
        case SAMPLES_PHOTOS: request_do(r, ALWAYS_HEAVY, measure_photo, after_measuring); break;
        case SAMPLES_TEXTS: request_do(r, ALWAYS_HEAVY, feed_text, next); break;
        case SAMPLES_REQUESTS: request_do(r, ALWAYS_HEAVY, feed_request, after_request); break;
        case SAMPLES_MADE_UP: request_do(r, 0, make_up, next); break;
    }
}
