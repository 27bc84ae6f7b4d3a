#include "server/tasks/vision/canvas.h"

#include "server/tasks/vision/fit.h"

resize_filter filter_of(image_filter filter) {
    static const resize_filter filters[] = {
        [FILTER_BILINEAR] = RESIZE_BILINEAR, [FILTER_BICUBIC] = RESIZE_BICUBIC,
        [FILTER_LANCZOS] = RESIZE_LANCZOS,   [FILTER_AREA] = RESIZE_AREA,
        [FILTER_NEAREST] = RESIZE_NEAREST,   [FILTER_LINEAR] = RESIZE_LINEAR,
        [FILTER_BOX] = RESIZE_BOX,           [FILTER_HAMMING] = RESIZE_HAMMING,
    };
    return filters[filter];
}

/* One number serves for every channel. */
static float for_channel(const number_list *numbers, size_t c) {
    return numbers->count == 0 ? 0 : (float)numbers->values[MIN(c, numbers->count - 1)];
}

pixel_format canvas_for(const model_info *m, image_size photo) {
    const image_settings *s = &m->settings.image;
    image_size size = fit_canvas(s, photo);
    pixel_format f = {.type = m->recipe.type,
                      .width = size.width,
                      .height = size.height,
                      .place = fit_place(s, photo, size),
                      .channels = m->recipe.channels,
                      .planar = s->layout == LAYOUT_NCHW,
                      .bgr = s->channels == CHANNELS_BGR,
                      .scale = for_channel(&s->scale, 0),
                      .scale_by_maximum = s->scale_by_max,
                      .filter = filter_of(s->filter),
                      .pad_with_zero = s->pad_with == PAD_ZERO,
                      .pad_with_mirror = s->pad_with == PAD_MIRROR};
    for (size_t c = 0; c < 3; c++) {
        f.mean[c] = for_channel(&s->mean, c);
        f.std[c] = for_channel(&s->std, c);
        f.pad[c] = (uint8_t)for_channel(&s->pad, c);
    }
    return f;
}

uint32_t canvas_least_side(const model_info *m) {
    const image_settings *s = &m->settings.image;
    /* These skip pixels, so they would not give the same from a photo that is already smoothed. */
    bool skips = s->filter == FILTER_LINEAR || s->filter == FILTER_NEAREST;
    return skips ? 0 : fit_longest_side(s);
}

uint64_t canvas_most_bytes(const model_info *m, uint64_t pixels) {
    const recipe *r = &m->recipe;
    return fit_most_pixels(&m->settings.image, pixels) *
           (r->channels * datatype_width(r->type) +
            (r->pixel_mask == NO_TENSOR ? 0 : sizeof(int64_t)));
}

bool canvas_can_share(const model_info *m, const pixel_format *a, const pixel_format *b) {
    bool has_mask = a->pad_with_zero && m->recipe.pixel_mask != NO_TENSOR;
    return a->width == b->width && a->height == b->height &&
           (!has_mask || memcmp(&a->place, &b->place, sizeof a->place) == 0);
}

tensor canvas_tensor(const model_info *m, const pixel_format *f, size_t photos) {
    tensor t = {.type = f->type, .shape = {m->recipe.has_batch_axis, {(int64_t)photos}}};
    if (f->planar) t.shape.dims[t.shape.rank++] = f->channels;
    t.shape.dims[t.shape.rank++] = f->height;
    t.shape.dims[t.shape.rank++] = f->width;
    if (!f->planar) t.shape.dims[t.shape.rank++] = f->channels;
    t.size = tensor_count(&t) * datatype_width(t.type);
    return t;
}

bool canvas_feed(job *j, const image *picture, const pixel_format *f, error *err) {
    tensor t = canvas_tensor(j->model, f, 1);
    void *room = job_alloc(j, t.size, err);
    if (!(t.data = room) || !pixels_to_tensor(picture, f, room, err)) return false;
    job_set_input(j, j->model->recipe.input, &t);
    return true;
}

typedef double element_giver(const pixel_format *f, const shape *form, size_t index);

/* Zeros that stand for no pixel are masked. The mask may be coarser than the canvas. */
static double mask_element(const pixel_format *f, const shape *form, size_t index) {
    if (!f->pad_with_zero) return 1;
    int64_t width = form->dims[2], height = form->dims[1];
    int64_t x = (int64_t)index % width * f->width / width - f->place.x;
    int64_t y = (int64_t)index / width % height * f->height / height - f->place.y;
    image_size photo = placement_size(f->place, (image_size){f->width, f->height});
    return x >= 0 && x < photo.width && y >= 0 && y < photo.height;
}

static double size_element(const pixel_format *f, const shape *form, size_t index) {
    (void)form;
    return index % 2 ? f->height : f->width;
}

/* The model's own dimensions beat those of `wanted`. */
static bool add_companion(job *j, size_t index, shape wanted, const pixel_format *f,
                          element_giver *element, error *err) {
    if (index == NO_TENSOR || job_find_input(j, index)) return true;
    const tensor_spec *spec = &j->model->signature.inputs.items[index];
    for (size_t axis = 1; axis < MIN(wanted.rank, spec->shape.rank); axis++)
        if (spec->shape.dims[axis] != DYNAMIC) wanted.dims[axis] = spec->shape.dims[axis];

    tensor t = {.type = spec->type, .shape = wanted};
    size_t count = tensor_count(&t);
    void *room = job_alloc(j, t.size = count * datatype_width(t.type), err);
    if (!(t.data = room)) return false;
    for (size_t i = 0; i < count; i++)
        tensor_store(t.type, room, i, element(f, &wanted, i));
    return job_add_input(j, index, &t);
}

bool canvas_add_companions(job *j, const pixel_format *f, size_t photos, error *err) {
    const recipe *r = &j->model->recipe;
    int64_t rows = (int64_t)photos;
    return add_companion(j, r->pixel_mask, (shape){3, {rows, f->height, f->width}}, f, mask_element,
                         err) &&
           add_companion(j, r->canvas_size, (shape){2, {rows, 2}}, f, size_element, err);
}
