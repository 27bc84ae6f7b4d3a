#include "server/tasks/vision/canvas.h"

#include <math.h>

resize_filter filter_of(image_filter filter) {
    static const resize_filter filters[] = {
        [FILTER_BILINEAR] = RESIZE_BILINEAR, [FILTER_BICUBIC] = RESIZE_BICUBIC,
        [FILTER_LANCZOS] = RESIZE_LANCZOS,   [FILTER_AREA] = RESIZE_AREA,
        [FILTER_NEAREST] = RESIZE_NEAREST,
    };
    return filters[filter];
}

static uint32_t whole_side(double side) {
    return (uint32_t)fmin(fmax(side, 1), INT32_MAX);
}

/* Rounds down, as torchvision and transformers do; but not from a hair below a whole number. */
static image_size scaled_down(image_size photo, double scale) {
    return (image_size){whole_side(photo.width * scale + 1e-6),
                        whole_side(photo.height * scale + 1e-6)};
}

static uint32_t side_in_steps(uint64_t fixed, uint32_t side, uint64_t step) {
    return (uint32_t)(fixed ? fixed : MAX(side / step, 1) * step);
}

/* For a model that leaves one side or both to us. */
static image_size size_in_proportion(const image_settings *s, image_size photo) {
    double shorter = MIN(photo.width, photo.height), longer = MAX(photo.width, photo.height);
    double scale = s->height       ? (double)s->height / photo.height
                   : s->width      ? (double)s->width / photo.width
                   : s->short_side ? (double)s->short_side / shorter
                                   : 1;
    image_size size = scaled_down(photo, scale);
    if (longer * scale > (double)s->long_side) {
        scale = (double)s->long_side / longer;
        size = (image_size){whole_side(round(photo.width * scale)),
                            whole_side(round(photo.height * scale))};
    }
    return (image_size){side_in_steps(s->width, size.width, s->multiple),
                        side_in_steps(s->height, size.height, s->multiple)};
}

static double crop_fraction(const image_settings *s) {
    return s->crop_fraction.count > 0 ? s->crop_fraction.values[0] : 1;
}

/* The canvas with the margin that is to be cut off around it. */
static image_size size_with_margin(const image_settings *s) {
    return scaled_down((image_size){(uint32_t)s->width, (uint32_t)s->height}, 1 / crop_fraction(s));
}

static image_size size_to_crop(const image_settings *s, image_size photo) {
    if (s->short_side)
        return scaled_down(photo, (double)s->short_side / MIN(photo.width, photo.height));
    image_size least = size_with_margin(s);
    return scaled_down(
        photo, fmax((double)least.width / photo.width, (double)least.height / photo.height));
}

static image_size size_to_letterbox(const image_settings *s, image_size photo) {
    double scale = fmin((double)s->width / photo.width, (double)s->height / photo.height);
    return (image_size){whole_side(rint(photo.width * scale)),
                        whole_side(rint(photo.height * scale))};
}

static void place(const image_settings *s, image_size photo, pixel_format *f) {
    image_size canvas = {(uint32_t)s->width, (uint32_t)s->height};
    bool fixed = canvas.width && canvas.height;
    if (!fixed) canvas = size_in_proportion(s, photo);
    f->width = canvas.width;
    f->height = canvas.height;
    if (!fixed) return;

    image_size size = s->fit == FIT_CROP        ? size_to_crop(s, photo)
                      : s->fit == FIT_LETTERBOX ? size_to_letterbox(s, photo)
                                                : size_with_margin(s);
    f->place = (placement){.width = size.width, .height = size.height};
    if (s->anchor == ANCHOR_CORNER) return;
    f->place.x = (int32_t)(((int64_t)canvas.width - size.width) / 2);
    f->place.y = (int32_t)(((int64_t)canvas.height - size.height) / 2);
}

/* One number serves for every channel. */
static float for_channel(const number_list *numbers, size_t c) {
    return numbers->count == 0 ? 0 : (float)numbers->values[MIN(c, numbers->count - 1)];
}

pixel_format canvas_for(const model_info *m, image_size photo) {
    const image_settings *s = &m->settings.image;
    pixel_format f = {.type = m->recipe.type,
                      .channels = m->recipe.channels,
                      .planar = s->layout == LAYOUT_NCHW,
                      .bgr = s->channels == CHANNELS_BGR,
                      .scale = for_channel(&s->scale, 0),
                      .scale_by_maximum = s->scale_by_max,
                      .filter = filter_of(s->filter),
                      .pad = (uint8_t)for_channel(&s->pad, 0)};
    for (size_t c = 0; c < 3; c++) {
        f.mean[c] = for_channel(&s->mean, c);
        f.std[c] = for_channel(&s->std, c);
    }
    place(s, photo, &f);
    return f;
}

uint32_t canvas_least_side(const model_info *m) {
    const image_settings *s = &m->settings.image;
    if (!s->width || !s->height)
        return (uint32_t)(s->short_side || s->width || s->height ? 0 : s->long_side);
    /* A crop's long side follows the photo. Allow for one twice as long as it is wide. */
    image_size least = size_with_margin(s);
    uint64_t side = MAX(least.width, least.height);
    return (uint32_t)(s->fit == FIT_CROP ? 2 * MAX(side, s->short_side) : side);
}

uint64_t canvas_most_bytes(const model_info *m, uint64_t pixels) {
    const image_settings *s = &m->settings.image;
    const recipe *r = &m->recipe;
    uint64_t side = MAX(s->long_side, s->multiple);
    uint64_t area = (s->width ? s->width : side) * (s->height ? s->height : side);
    /* Such a photo is never enlarged, except that a side is at least one step long. */
    if (!s->width && !s->height && !s->short_side) area = MIN(area, MAX(pixels, s->multiple * side));
    return area * (r->channels * datatype_width(r->type) +
                   (r->pixel_mask == NO_TENSOR ? 0 : sizeof(int64_t)));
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

/* Fills it with `even` and `odd` in turn. The model's own dimensions beat those of `wanted`. */
static bool add_companion(job *j, size_t index, shape wanted, double even, double odd, error *err) {
    if (index == NO_TENSOR || job_find_input(j, index)) return true;
    const tensor_spec *spec = &j->model->signature.inputs.items[index];
    for (size_t axis = 1; axis < MIN(wanted.rank, spec->shape.rank); axis++)
        if (spec->shape.dims[axis] != DYNAMIC) wanted.dims[axis] = spec->shape.dims[axis];

    tensor t = {.type = spec->type, .shape = wanted};
    size_t count = tensor_count(&t);
    void *room = job_alloc(j, t.size = count * datatype_width(t.type), err);
    if (!(t.data = room)) return false;
    for (size_t i = 0; i < count; i++)
        tensor_store(t.type, room, i, i % 2 ? odd : even);
    return job_add_input(j, index, &t);
}

bool canvas_add_companions(job *j, const pixel_format *f, size_t photos, error *err) {
    const recipe *r = &j->model->recipe;
    int64_t rows = (int64_t)photos;
    return add_companion(j, r->pixel_mask, (shape){3, {rows, f->height, f->width}}, 1, 1, err) &&
           add_companion(j, r->canvas_size, (shape){2, {rows, 2}}, f->width, f->height, err);
}
