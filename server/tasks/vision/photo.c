#include "server/tasks/vision/photo.h"

#include "image/decode.h"
#include "server/inference/parts.h"
#include "server/tasks/vision/ocr.h"
#include "server/tasks/vision/transform.h"

typedef struct photo {
    photo_order order; /* its task is TASK_AUTO if only the input is wanted */
    request_step *next;
    photo_input input;
    result result;
} photo;

static void free_photo(void *state) {
    photo *p = state;
    photo_input_free(&p->input);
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
    return result_memory(p->order.what, &p->order.options, 1) > 0 ? p->input.memory : 0;
}

static bool finish(request *r, error *err) {
    photo *p = photo_of(r);
    bool ok = result_make(p->order.what, &p->input.run, &p->result, err);
    image_free(&p->input.picture);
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
    p->input.run.request = r;
    p->input.run.outputs = r->job->outputs;
    p->input.run.threads = (unsigned)pool_share(&r->core->lanes.pool);
    bool is_small = p->order.what == TASK_CLASSIFY || p->order.what == TASK_EMBED;
    request_do(r, is_small ? r->job->outputs->size : ALWAYS_HEAVY, finish, after_finishing);
}

static bool decode(request *r, error *err) {
    return photo_input_decode(&photo_of(r)->input, r->job, err);
}

static void decode_next(request *r) {
    photo *p = photo_of(r);
    if (p->input.decoded < p->input.count) {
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
    return photo_input_measure(&photo_of(r)->input, err);
}

static void measure_next(request *r) {
    const photo_input *in = &photo_of(r)->input;
    if (in->measured < in->count) {
        /* A header can fill the whole file. */
        bytes file = in->sources[in->measured].file;
        bool is_heavy = in->count > 1 || image_needs_child(file);
        request_do(r, is_heavy ? ALWAYS_HEAVY : file.size / 4, measure, measure_next);
        return;
    }
    if (in->order->what == TASK_TRANSFORM) {
        transform_start(r, in, photo_result(r), photo_of(r)->next);
        return;
    }
    uint64_t inputs =
        MIN(in->canvas * in->count, MAX(r->job->model->options->max_body, in->canvas));
    request_await_pixels(r, in->memory + inputs, decode_next);
}

static photo *create(request *r, size_t count, request_step *next) {
    photo *p = request_attach(r, sizeof *p, free_photo);
    p->next = next;
    photo_input_init(&p->input, &p->order, r->job->model, count);
    return p;
}

void photo_start(request *r, const photo_order *order, request_step *next) {
    error err;
    if (!photo_order_check(order, r->job->model, &err)) {
        request_fail(r, &err);
        return;
    }
    photo *p = create(r, 1, next);
    p->order = *order;
    p->input.sources->file = order->file;
    if (r->steps)
        ocr_start(r, &p->order, &p->result, next);
    else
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
    if (count == 0 || count > MOST_PHOTOS) {
        error err;
        error_format(&err, ERR_INVALID, "a BYTES input for an image must hold from 1 to %d files",
                     MOST_PHOTOS);
        request_fail(r, &err);
        return;
    }
    photo *p = create(r, count, next);
    bytes rest = tensor_bytes(files);
    for (size_t n = 0; n < count; n++)
        tensor_take_string(&rest, &p->input.sources[n].file);
    measure_next(r);
}
