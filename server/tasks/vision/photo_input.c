#include "server/tasks/vision/photo_input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "image/backdrop.h"
#include "image/decode.h"
#include "server/tasks/vision/canvas.h"

bool photo_order_check(const photo_order *order, const model_info *m, error *err) {
    const photo_options *o = &order->options;
    if (!recipe_allows(&m->recipe, &m->settings.image, order->what, err))
        return error_within(err, "model '%s'", m->name);
    return (uint64_t)o->width * o->height <= m->options->max_pixels ||
           error_set(err, ERR_INVALID,
                     "'size': %ux%u is over the limit of %" PRIu64 " pixels (--max-pixels)",
                     o->width, o->height, m->options->max_pixels);
}

void photo_input_init(photo_input *in, const photo_order *order, const model_info *m,
                      size_t count) {
    *in = (photo_input){.order = order,
                        .sources = xcalloc(count, sizeof *in->sources),
                        .count = count,
                        .run = {.model = m, .options = &order->options, .picture = &in->picture}};
}

void photo_input_free(photo_input *in) {
    free(in->sources);
    image_free(&in->picture);
}

static bool fail_at(const photo_input *in, size_t n, error *err) {
    return in->count > 1 && error_within(err, "image %zu", n);
}

bool photo_source_measure(photo_source *s, image_task task, const options *o, error *err) {
    if (task == TASK_OCR && image_has_more_pages(s->file))
        return error_set(err, ERR_INVALID,
                         "the TIFF has several pages, and only the first would be read; send each "
                         "page as a file of its own");
    return image_count_pixels(s->file, &s->pixels, err) &&
           (s->pixels <= o->max_pixels ||
            error_set(err, ERR_TOO_LARGE,
                      "the image has %" PRIu64 " pixels, over the limit of %" PRIu64
                      " (--max-pixels)",
                      s->pixels, o->max_pixels));
}

bool photo_input_measure(photo_input *in, error *err) {
    const model_info *m = in->run.model;
    photo_source *s = &in->sources[in->measured];
    if (!photo_source_measure(s, in->order->what, m->options, err))
        return fail_at(in, in->measured, err);
    uint64_t memory = s->pixels * image_decode_bytes_per_pixel(s->file) +
                      result_memory(in->order->what, &in->order->options, s->pixels);
    in->memory = MAX(in->memory, memory);
    in->canvas = MAX(in->canvas, canvas_most_bytes(m, s->pixels));
    in->measured++;
    return true;
}

/* The first photo decides the tensor's shape. */
static bool make_room(photo_input *in, job *j, error *err) {
    const model_info *m = j->model;
    tensor *t = &in->tensor;
    *t = canvas_tensor(m, &in->run.canvas, in->count);
    if (in->count > 1 && t->size > m->options->max_body)
        return error_set(err, ERR_TOO_LARGE,
                         "%zu images make a tensor of %zu bytes, which is over --max-body",
                         in->count, t->size);
    if (in->count > 1 && (!m->recipe.has_batch_axis ||
                          m->signature.inputs.items[m->recipe.input].shape.dims[0] == 1))
        return error_set(err, ERR_INVALID, "model '%s' takes one image at a time, not %zu", m->name,
                         in->count);
    return (t->data = job_alloc(j, t->size, err));
}

static bool decode_one(photo_input *in, job *j, error *err) {
    size_t n = in->decoded;
    const tensor *t = &in->tensor;
    photo_run *run = &in->run;
    bool keep = result_needs_pixels(in->order->what, &in->order->options);
    decode_options how = {in->sources[n].pixels,
                          .least_side = keep ? 0 : canvas_least_side(j->model),
                          .density = &run->density, .full = &run->size};
    if (!image_decode(in->sources[n].file, how, &in->picture, err)) return false;

    pixel_format canvas = canvas_for(j->model, run->size);
    if (n > 0 && !canvas_can_share(j->model, &canvas, &run->canvas))
        return error_set(
            err, ERR_INVALID,
            "it is resized to other sides than the first; send it in a request of its own");
    canvas.is_opaque = image_is_opaque(in->sources[n].file);
    if (in->order->what == TASK_OCR && !canvas.is_opaque) backdrop_add(&in->picture);
    run->canvas = canvas;
    bool ok =
        (n > 0 || make_room(in, j, err)) &&
        pixels_to_tensor(&in->picture, &canvas, (char *)t->data + n * (t->size / in->count), err);
    if (!keep) image_free(&in->picture);
    return ok;
}

bool photo_input_decode(photo_input *in, job *j, error *err) {
    if (!decode_one(in, j, err)) return fail_at(in, in->decoded, err);
    if (++in->decoded < in->count) return true;
    job_set_input(j, j->model->recipe.input, &in->tensor);
    if (in->order->what != TASK_AUTO) result_want_outputs(j, in->order->what, &in->order->options);
    return canvas_add_companions(j, &in->run.canvas, in->count, err);
}
