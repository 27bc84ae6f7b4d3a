#include "server/tasks/vision/photo.h"

#include <inttypes.h>
#include <stdlib.h>

#include "image/decode.h"
#include "server/models/registry.h"
#include "server/tasks/vision/canvas.h"

enum { MOST_FILES = 1024 };

typedef struct source {
    bytes file;
    uint64_t pixels;
} source;

typedef struct photo {
    photo_order order; /* its task is TASK_AUTO if only the input is wanted */
    budget *budget;
    task_step *next;

    source *sources;
    size_t count;
    uint64_t memory; /* the most that one of them takes */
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

result *photo_result(task *t) {
    return &((photo *)t->state)->result;
}

static bool finish(task *t, error *err) {
    photo *p = t->state;
    bool ok = result_make(p->order.what, &p->sighting, &p->result, err);
    image_free(&p->picture);
    return ok;
}

static void after_run(task *t) {
    photo *p = t->state;
    p->sighting.outputs = t->job.outputs;
    p->sighting.threads = (unsigned)tasks_share_of(t->job.model->registry->options->threads);
    bool is_small = p->order.what == TASK_CLASSIFY || p->order.what == TASK_EMBED;
    task_do(t, is_small ? t->job.outputs->size : ALWAYS_HEAVY, finish, p->next);
}

static void after_decoding(task *t) {
    photo *p = t->state;
    if (result_memory(p->order.what, &p->order.options, 1) == 0) task_release_room(t);
    if (p->order.what == TASK_AUTO)
        p->next(t);
    else
        task_run(t, after_run);
}

/* The first photo decides the tensor's shape. */
static bool make_room(job *j, const photo *p, tensor *input, error *err) {
    const model *m = j->model;
    *input = canvas_tensor(m, &p->sighting.canvas, p->count);
    if (p->count > 1 && input->size > m->registry->options->max_body)
        return error_set(err, ERR_TOO_LARGE,
                         "%zu images make a tensor of %zu bytes, which is over --max-body",
                         p->count, input->size);
    if (p->count > 1 && (!m->recipe.has_batch_axis ||
                         m->signature.inputs.items[m->recipe.input].shape.dims[0] == 1))
        return error_set(err, ERR_INVALID, "model '%s' takes one image at a time, not %zu", m->name,
                         p->count);
    return (input->data = job_alloc(j, input->size, err));
}

static bool decode_one(job *j, photo *p, size_t n, tensor *input, error *err) {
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
    bool ok = (n > 0 || make_room(j, p, input, err)) &&
              pixels_to_tensor(&p->picture, &canvas,
                               (char *)input->data + n * (input->size / p->count), err);
    if (!keep) image_free(&p->picture);
    return ok;
}

static bool fail_at(const photo *p, size_t n, error *err) {
    return p->count > 1 && error_within(err, "image %zu", n);
}

static bool decode(task *t, error *err) {
    photo *p = t->state;
    job *j = &t->job;
    tensor input;
    for (size_t n = 0; n < p->count; n++)
        if (!decode_one(j, p, n, &input, err)) return fail_at(p, n, err);
    job_set_input(j, j->model->recipe.input, &input);
    if (p->order.what != TASK_AUTO) result_want_outputs(j, p->order.what);
    return canvas_add_companions(j, &p->sighting.canvas, p->count, err);
}

static void after_reserving(task *t) {
    task_do(t, ALWAYS_HEAVY, decode, after_decoding);
}

static void after_measuring(task *t) {
    photo *p = t->state;
    task_reserve(t, p->budget, p->memory, after_reserving);
}

static bool measure(task *t, error *err) {
    photo *p = t->state;
    uint64_t limit = t->job.model->registry->options->max_pixels;
    for (size_t n = 0; n < p->count; n++) {
        source *s = &p->sources[n];
        if (!image_count_pixels(s->file, &s->pixels, err)) return fail_at(p, n, err);
        if (s->pixels > limit)
            return error_set(err, ERR_TOO_LARGE,
                             "the image has %" PRIu64 " pixels, over the limit of %" PRIu64
                             " (--max-pixels)",
                             s->pixels, limit);
        uint64_t memory = s->pixels * image_decode_bytes_per_pixel(s->file) +
                          result_memory(p->order.what, &p->order.options, s->pixels);
        p->memory = MAX(p->memory, memory);
    }
    return true;
}

static photo *create(task *t, size_t count, budget *pixels, task_step *next) {
    photo *p = task_add_state(t, sizeof *p, free_photo);
    *p = (photo){
        .budget = pixels, .next = next, .sources = xcalloc(count, sizeof(source)), .count = count};
    p->sighting =
        (sighting){.model = t->job.model, .options = &p->order.options, .picture = &p->picture};
    return p;
}

static void begin(task *t) {
    const photo *p = t->state;
    bool blocks = p->count > 1 || image_needs_child(p->sources->file);
    task_do(t, blocks ? ALWAYS_HEAVY : 0, measure, after_measuring);
}

void photo_start(task *t, const photo_order *order, budget *pixels, task_step *next) {
    const model *m = t->job.model;
    error err;
    if (!recipe_allows(&m->recipe, &m->settings.image, order->what, &err)) {
        error_prepend(&err, "model '%s'", m->name);
        task_fail(t, &err);
        return;
    }
    photo *p = create(t, 1, pixels, next);
    p->order = *order;
    p->sources->file = order->file;
    begin(t);
}

bool photo_is_encoded(const job *j) {
    const tensor *t =
        j->model->recipe.takes_images ? job_find_input(j, j->model->recipe.input) : NULL;
    return t && t->type == TYPE_BYTES;
}

void photo_decode_input(task *t, budget *pixels, task_step *next) {
    const tensor *files = job_find_input(&t->job, t->job.model->recipe.input);
    size_t count = tensor_count(files);
    if (count == 0 || count > MOST_FILES) {
        task_fail(
            t, &(error){ERR_INVALID, "a BYTES input for an image must hold from 1 to 1024 files"});
        return;
    }
    photo *p = create(t, count, pixels, next);
    bytes rest = tensor_bytes(files);
    for (size_t n = 0; n < count; n++)
        tensor_take_string(&rest, &p->sources[n].file);
    begin(t);
}
