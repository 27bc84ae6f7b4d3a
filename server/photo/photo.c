#include "server/photo/photo.h"

#include <inttypes.h>

#include "image/cutout.h"
#include "image/decode.h"
#include "server/models/fleet.h"
#include "server/photo/recipe.h"

/* The decoded photo, and as much again for turning it upright or for its encoded form. */
enum { BYTES_PER_PIXEL = 8 };

typedef struct photo {
    photo_order order;
    task_step *next;
    recipe recipe;
    pixel_format fed; /* the recipe's format, at the size that this photo was given */
    image picture;
    buffer result;
} photo;

static void free_photo(void *state) {
    photo *p = state;
    image_free(&p->picture);
    buffer_free(&p->result);
}

buffer photo_take_result(task *t) {
    photo *p = t->state;
    buffer result = p->result;
    p->result = (buffer){0};
    return result;
}

static bool finish(task *t, error *err) {
    photo *p = t->state;
    mask subject = {0};
    mask_format format;
    cutout_options wanted = {.mask_only = p->order.what != TASK_CUTOUT};
    bool ok = recipe_find_mask(t->job.model, &p->fed, t->job.outputs, &format, err) &&
              pixels_to_mask(t->job.outputs, &format, &subject, err) &&
              cutout_make(&p->picture, &subject, &wanted, &p->result, &(image_box){0}, err);
    image_free(&subject.map);
    image_free(&p->picture);
    return ok;
}

static void after_run(task *t) {
    task_do(t, ALWAYS_HEAVY, finish, ((photo *)t->state)->next);
}

static void after_decoding(task *t) {
    task_run(t, after_run);
}

static bool decode(task *t, error *err) {
    photo *p = t->state;
    if (!image_decode(p->order.file, &p->picture, err)) return false;

    p->fed = recipe_format_for(&p->recipe, &p->picture);
    tensor input = recipe_tensor(&p->recipe, &p->fed);
    void *room = job_alloc(&t->job, input.size, err);
    if (!(input.data = room) || !pixels_to_tensor(&p->picture, &p->fed, room, err)) return false;
    job_add_input(&t->job, p->recipe.input, &input);
    job_want_output(&t->job, p->recipe.output);
    return true;
}

static void after_reserving(task *t) {
    task_do(t, ALWAYS_HEAVY, decode, after_decoding);
}

static bool check_size(bytes file, uint64_t limit, uint64_t *pixels, error *err) {
    return image_count_pixels(file, pixels, err) &&
           (*pixels <= limit || error_set(err, ERR_TOO_LARGE,
                                          "the image has %" PRIu64
                                          " pixels, over the limit of %" PRIu64 " (--max-pixels)",
                                          *pixels, limit));
}

void photo_start(task *t, const photo_order *order, budget *pixels, task_step *next) {
    const model *m = t->job.model;
    photo *p = task_add_state(t, sizeof *p, free_photo);
    p->order = *order;
    p->next = next;

    error err;
    uint64_t count;
    if (recipe_work_out(m, &p->recipe, &err) &&
        check_size(order->file, m->fleet->options->max_pixels, &count, &err))
        task_reserve(t, pixels, count * BYTES_PER_PIXEL, after_reserving);
    else
        task_fail(t, &err);
}
