#include "server/tasks/vision/transform.h"

#include <inttypes.h>

#include "base/log.h"
#include "image/decode.h"
#include "image/encode.h"
#include "server/tasks/vision/tile_model.h"

/* Small tiles run side by side, which fills a batch and saves trips to the runner. */
enum { MOST_AT_ONCE = 16, PIXELS_AT_ONCE = 256 * 256 };

typedef struct transform {
    photo_source source;
    const photo_options *options;
    result *result;
    request_step *next;

    picture_traits traits;
    image photo, tile;
    image_density density;
    mosaic mosaic;
    unsigned threads;

    job *jobs[MOST_AT_ONCE]; /* the first is the request's own */
    size_t job_count;
    size_t added, running; /* tiles that are in the mosaic, and those after them that have jobs */
} transform;

static void clear_transform(void *state) {
    transform *t = state;
    image_free(&t->photo);
    image_free(&t->tile);
    image_free(&t->mosaic.picture);
}

static transform *transform_of(const request *r) {
    return request_attachment(r, clear_transform);
}

static bool blame_model(const request *r, error *err) {
    return error_within(err, "model '%s'", r->job->model->name);
}

static size_t tiles_at_once(image_size tile) {
    return MIN(MAX(PIXELS_AT_ONCE / ((size_t)tile.width * tile.height), 1), MOST_AT_ONCE);
}

static void finish(request *r) {
    transform *t = transform_of(r);
    request_set_pixels(r, t->result->data.size);
    t->next(r);
}

static bool write_file(request *r, error *err) {
    transform *t = transform_of(r);
    encode_order order = {.encoding = result_encoding(t->options),
                          .quality = (unsigned)t->options->quality,
                          .threads = t->threads,
                          .density = t->density};
    t->result->media_type = encoding_media_type(order.encoding);
    image_free(&t->photo);
    bool ok = mosaic_encode(&t->mosaic, order, &t->result->data, err);
    clear_transform(t);
    return ok;
}

static bool add_answers(request *r, error *err) {
    transform *t = transform_of(r);
    for (size_t n = 0; n < t->running; n++) {
        const tensor *answer = t->jobs[n]->outputs;
        tile_format f;
        if (!tile_read(r->job->model, answer, image_size_of(&t->tile), t->traits, &f, err) ||
            !mosaic_add(&t->mosaic, t->added++, answer, &f, err))
            return blame_model(r, err);
    }
    return true;
}

static bool swap_tiles(request *r, error *err) {
    transform *t = transform_of(r);
    if (!add_answers(r, err)) return false;
    t->running = MIN(tiling_count(&t->mosaic.tiling) - t->added, t->job_count);
    for (size_t n = 0; n < t->running; n++) {
        tiling_cut(&t->mosaic.tiling, &t->photo, t->added + n, &t->tile);
        if (!tile_feed(t->jobs[n], &t->tile, err)) return false;
    }
    return true;
}

static void run_tiles(request *r);

static void next_tiles(request *r) {
    r->job->continues |= r->job->outputs != NULL;
    request_do(r, ALWAYS_HEAVY, swap_tiles, run_tiles);
}

static void run_tiles(request *r) {
    transform *t = transform_of(r);
    for (size_t n = 0; n < t->job_count; n++)
        job_free_outputs(t->jobs[n]);
    t->threads = (unsigned)pool_share(&r->core->lanes.pool);
    if (t->running > 0)
        request_run_jobs(r, t->jobs, t->running, next_tiles);
    else
        request_do(r, ALWAYS_HEAVY, write_file, finish);
}

static void add_jobs(request *r) {
    transform *t = transform_of(r);
    size_t wanted = MIN(tiles_at_once(image_size_of(&t->tile)), tiling_count(&t->mosaic.tiling));
    while (t->job_count < wanted) {
        job *j = t->jobs[t->job_count++] = request_add_job(r, r->model);
        j->priority = r->job->priority;
        j->continues = j->waits_in_turn = true;
        result_want_outputs(j, TASK_TRANSFORM, t->options);
    }
    next_tiles(r);
}

static bool decode(request *r, error *err) {
    transform *t = transform_of(r);
    const model_info *m = r->job->model;
    uint32_t scale = t->traits.scale;
    image_size size;
    if (!image_decode(
            t->source.file,
            (decode_options){.pixels = t->source.pixels, .density = &t->density, .full = &size},
            &t->photo, err))
        return false;
    tile_terms terms = tile_terms_of(m);
    t->mosaic = (mosaic){.tiling = tiling_plan(size, &terms),
                         .keeps_colours = m->recipe.channels == 1 && t->traits.planes == 1};
    image_size tile = tiling_tile_size(&t->mosaic.tiling);
    return encoding_check_size(result_encoding(t->options),
                               (image_size){size.width * scale, size.height * scale}, err) &&
           image_create(tile.width, tile.height, 4, &t->tile, err) &&
           mosaic_begin(&t->photo, scale, &t->mosaic, err);
}

static void start_decoding(request *r) {
    request_do(r, ALWAYS_HEAVY, decode, add_jobs);
}

/* Of the tiles that run at once: as pixels, as inputs and as outputs. */
static uint64_t tile_memory(const model_info *m, picture_traits traits) {
    tile_terms terms = tile_terms_of(m);
    image_size tile = tiling_largest_tile(&terms);
    uint64_t area = (uint64_t)tile.width * tile.height;
    size_t element = datatype_width(m->signature.outputs.items[m->recipe.output].type);
    uint64_t output = area * traits.scale * traits.scale * traits.planes * element;
    return 2 * area * 4 + tiles_at_once(tile) * (tile_input_bytes(m, tile) + output);
}

static void await_memory(request *r) {
    transform *t = transform_of(r);
    const model_info *m = r->job->model;
    uint64_t made = t->source.pixels * t->traits.scale * t->traits.scale;
    if (made > m->options->max_pixels) {
        error err;
        error_format(&err, ERR_TOO_LARGE,
                     "the result, %" PRIu32 " times as wide and high, would have %" PRIu64
                     " pixels, over the limit of %" PRIu64 " (--max-pixels)",
                     t->traits.scale, made, m->options->max_pixels);
        request_fail(r, &err);
        return;
    }
    request_await_pixels(r,
                         t->source.pixels * image_decode_bytes_per_pixel(t->source.file) +
                             tile_memory(m, t->traits) +
                             result_memory(TASK_TRANSFORM, t->options, made),
                         start_decoding);
}

static void keep_traits(request *r) {
    const model_info *m = r->job->model;
    picture_traits traits = transform_of(r)->traits;
    if (r->model->picture.scale == 0 && m->settings.image.range == RANGE_AUTO)
        log_write(LOG_INFO, m->name,
                  "has a scale of %" PRIu32 "; its range is a guess from a test card, which "
                  "\"range\": \"%s\" under \"image\" in its inferd.json confirms",
                  traits.scale, picture_range_names[traits.range]);
    r->model->picture = traits;
    r->job->continues = true;
    job_free_outputs(r->job);
    request_release_pixels(r);
    await_memory(r);
}

static bool read_card(request *r, error *err) {
    return tile_read_card(r->job, &transform_of(r)->traits, err) || blame_model(r, err);
}

static void after_card(request *r) {
    request_do(r, ALWAYS_HEAVY, read_card, keep_traits);
}

static void run_card(request *r) {
    request_run_jobs(r, &r->job, 1, after_card);
}

static bool feed_card(request *r, error *err) {
    return tile_feed_card(r->job, err);
}

static void start_card(request *r) {
    request_do(r, ALWAYS_HEAVY, feed_card, run_card);
}

/* The scale decides how much memory to wait for, so it must be known before anything is decoded. */
static void find_traits(request *r) {
    transform *t = transform_of(r);
    const model_info *m = r->job->model;
    t->traits = r->model->picture;
    if (t->traits.scale > 0)
        await_memory(r);
    else
        request_await_pixels(r, 2 * tile_input_bytes(m, tile_card_size(m)), start_card);
}

void transform_start(request *r, const photo_input *in, result *out, request_step *next) {
    transform *t = request_attach(r, sizeof *t, clear_transform);
    *t = (transform){.source = *in->sources,
                     .options = &in->order->options,
                     .result = out,
                     .next = next,
                     .jobs = {r->job},
                     .job_count = 1};
    r->job->waits_in_turn = true;
    result_want_outputs(r->job, TASK_TRANSFORM, t->options);
    find_traits(r);
}
