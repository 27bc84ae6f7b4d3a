#include "server/tasks/vision/photo.h"

#include <inttypes.h>
#include <stdlib.h>

#include "image/decode.h"
#include "server/inference/parts.h"
#include "server/tasks/vision/canvas.h"

enum { MOST_FILES = 1024 };

typedef struct source {
    bytes file;
    uint64_t pixels;
} source;

typedef struct photo {
    photo_order order; /* its task is TASK_AUTO if only the input is wanted */
    request_step *next;

    source *sources;
    size_t count, done; /* how many are measured, and then how many are decoded */
    uint64_t memory;    /* the most that one of them takes */
    uint64_t canvas;    /* and that the model's inputs for one take */
    tensor input;
    image picture;
    sighting sighting;
    result result;
} photo;

static void free_photo(void *state) {
    photo *p = state;
    free(p->sources);
    image_free(&p->picture);
    buffer_free(&p->result.data);
}

static photo *photo_of(const request *r) {
    return request_attachment(r, free_photo);
}

result *photo_result(request *r) {
    return &photo_of(r)->result;
}

/* What a decoded photo needs until its result is made. */
static uint64_t memory_kept(const photo *p) {
    return result_memory(p->order.what, &p->order.options, 1) > 0 ? p->memory : 0;
}

static bool finish(request *r, error *err) {
    photo *p = photo_of(r);
    bool ok = result_make(p->order.what, &p->sighting, &p->result, err);
    image_free(&p->picture);
    return ok;
}

static void after_finishing(request *r) {
    job_free_outputs(r->job);
    request_set_pixels(r, photo_of(r)->result.data.size);
    photo_of(r)->next(r);
}

static void after_run(request *r) {
    photo *p = photo_of(r);
    request_set_pixels(r, memory_kept(p) + job_output_bytes(r->job));
    p->sighting.outputs = r->job->outputs;
    p->sighting.threads = (unsigned)pool_share(&r->core->lanes.pool);
    bool is_small = p->order.what == TASK_CLASSIFY || p->order.what == TASK_EMBED;
    request_do(r, is_small ? r->job->outputs->size : ALWAYS_HEAVY, finish, after_finishing);
}

/* The first photo decides the tensor's shape. */
static bool make_room(job *j, photo *p, error *err) {
    const model_info *m = j->model;
    tensor *input = &p->input;
    *input = canvas_tensor(m, &p->sighting.canvas, p->count);
    if (p->count > 1 && input->size > m->options->max_body)
        return error_set(err, ERR_TOO_LARGE,
                         "%zu images make a tensor of %zu bytes, which is over --max-body",
                         p->count, input->size);
    if (p->count > 1 && (!m->recipe.has_batch_axis ||
                         m->signature.inputs.items[m->recipe.input].shape.dims[0] == 1))
        return error_set(err, ERR_INVALID, "model '%s' takes one image at a time, not %zu", m->name,
                         p->count);
    return (input->data = job_alloc(j, input->size, err));
}

static bool decode_one(job *j, photo *p, error *err) {
    size_t n = p->done;
    const tensor *input = &p->input;
    sighting *s = &p->sighting;
    bool keep = result_needs_pixels(p->order.what, &p->order.options);
    decode_options how = {p->sources[n].pixels, keep ? 0 : canvas_least_side(j->model)};
    if (!image_decode_with(p->sources[n].file, how, &p->picture, &s->size, err)) return false;

    pixel_format canvas = canvas_for(j->model, s->size);
    if (n > 0 && (canvas.width != s->canvas.width || canvas.height != s->canvas.height))
        return error_set(
            err, ERR_INVALID,
            "it is resized to other sides than the first; send it in a request of its own");
    s->canvas = canvas;
    bool ok = (n > 0 || make_room(j, p, err)) &&
              pixels_to_tensor(&p->picture, &canvas,
                               (char *)input->data + n * (input->size / p->count), err);
    if (!keep) image_free(&p->picture);
    return ok;
}

static bool fail_at(const photo *p, error *err) {
    return p->count > 1 && error_within(err, "image %zu", p->done);
}

static bool decode(request *r, error *err) {
    photo *p = photo_of(r);
    job *j = r->job;
    if (!decode_one(j, p, err)) return fail_at(p, err);
    if (++p->done < p->count) return true;
    job_set_input(j, j->model->recipe.input, &p->input);
    if (p->order.what != TASK_AUTO) result_want_outputs(j, p->order.what);
    return canvas_add_companions(j, &p->sighting.canvas, p->count, err);
}

static void decode_next(request *r) {
    photo *p = photo_of(r);
    if (p->done < p->count) {
        request_do(r, ALWAYS_HEAVY, decode, decode_next);
        return;
    }
    request_set_pixels(r, memory_kept(p) + r->job->bytes);
    if (p->order.what == TASK_AUTO)
        p->next(r);
    else
        request_run(r, after_run);
}

static bool measure(request *r, error *err) {
    photo *p = photo_of(r);
    const model_info *m = r->job->model;
    source *s = &p->sources[p->done];
    if (!image_count_pixels(s->file, &s->pixels, err)) return fail_at(p, err);
    if (s->pixels > m->options->max_pixels)
        return error_set(err, ERR_TOO_LARGE,
                         "the image has %" PRIu64 " pixels, over the limit of %" PRIu64
                         " (--max-pixels)",
                         s->pixels, m->options->max_pixels);
    uint64_t memory = s->pixels * image_decode_bytes_per_pixel(s->file) +
                      result_memory(p->order.what, &p->order.options, s->pixels);
    p->memory = MAX(p->memory, memory);
    p->canvas = MAX(p->canvas, canvas_most_bytes(m, s->pixels));
    p->done++;
    return true;
}

static void measure_next(request *r) {
    photo *p = photo_of(r);
    if (p->done < p->count) {
        /* A header can fill the whole file. */
        bytes file = p->sources[p->done].file;
        bool is_heavy = p->count > 1 || image_needs_child(file);
        request_do(r, is_heavy ? ALWAYS_HEAVY : file.size / 4, measure, measure_next);
        return;
    }
    uint64_t inputs = MIN(p->canvas * p->count, MAX(r->job->model->options->max_body, p->canvas));
    p->done = 0;
    request_await_pixels(r, p->memory + inputs, decode_next);
}

static photo *create(request *r, size_t count, request_step *next) {
    photo *p = request_attach(r, sizeof *p, free_photo);
    *p = (photo){.next = next, .sources = xcalloc(count, sizeof(source)), .count = count};
    p->sighting =
        (sighting){.model = r->job->model, .options = &p->order.options, .picture = &p->picture};
    return p;
}

void photo_start(request *r, const photo_order *order, request_step *next) {
    const model_info *m = r->job->model;
    error err;
    if (!recipe_allows(&m->recipe, &m->settings.image, order->what, &err)) {
        error_prepend(&err, "model '%s'", m->name);
        request_fail(r, &err);
        return;
    }
    photo *p = create(r, 1, next);
    p->order = *order;
    p->sources->file = order->file;
    measure_next(r);
}

bool photo_is_encoded(const job *j) {
    const tensor *t =
        j->model->recipe.takes_images ? job_find_input(j, j->model->recipe.input) : NULL;
    return t && t->type == TYPE_BYTES;
}

void photo_decode_input(request *r, request_step *next) {
    const tensor *files = job_find_input(r->job, r->job->model->recipe.input);
    size_t count = tensor_count(files);
    if (count == 0 || count > MOST_FILES) {
        request_fail(
            r, &(error){ERR_INVALID, "a BYTES input for an image must hold from 1 to 1024 files"});
        return;
    }
    photo *p = create(r, count, next);
    bytes rest = tensor_bytes(files);
    for (size_t n = 0; n < count; n++)
        tensor_take_string(&rest, &p->sources[n].file);
    measure_next(r);
}
