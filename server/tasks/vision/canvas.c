#include "server/tasks/vision/canvas.h"

#include <math.h>

resize_filter filter_of(image_filter filter) {
    static const resize_filter filters[] = {
        [FILTER_BILINEAR] = RESIZE_BILINEAR, [FILTER_BICUBIC] = RESIZE_BICUBIC,
        [FILTER_LANCZOS] = RESIZE_LANCZOS,   [FILTER_AREA] = RESIZE_AREA,
        [FILTER_NEAREST] = RESIZE_NEAREST,   [FILTER_LINEAR] = RESIZE_LINEAR,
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

static image_size scaled_to_nearest(image_size photo, double scale) {
    return (image_size){whole_side(rint(photo.width * scale)),
                        whole_side(rint(photo.height * scale))};
}

/* Where the settings leave one side or both to the photo. */
static image_size size_in_proportion(const image_settings *s, image_size photo) {
    double shorter = MIN(photo.width, photo.height), longer = MAX(photo.width, photo.height);
    double scale = s->height && !s->width   ? (double)s->height / photo.height
                   : s->width && !s->height ? (double)s->width / photo.width
                   : s->short_side          ? (double)s->short_side / shorter
                                            : 1;
    if (s->long_side && longer * scale > (double)s->long_side)
        return scaled_to_nearest(photo, (double)s->long_side / longer);
    return (s->rounding == ROUNDING_NEAREST ? scaled_to_nearest : scaled_down)(photo, scale);
}

static uint32_t side_in_steps(const image_settings *s, uint32_t side) {
    double step = (double)s->multiple, steps = side / step;
    steps = s->fit == FIT_PAD                 ? ceil(steps)
            : s->rounding == ROUNDING_NEAREST ? rint(steps)
                                              : floor(steps);
    return whole_side(fmax(steps, 1) * step);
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

static image_size size_to_letterbox(const image_settings *s, image_size photo, image_size canvas) {
    double scale = fmin((double)canvas.width / photo.width, (double)canvas.height / photo.height);
    return (s->rounding == ROUNDING_DOWN ? scaled_down : scaled_to_nearest)(photo, scale);
}

static image_size size_to_pad(const image_settings *s, image_size photo, image_size canvas) {
    image_size size = size_in_proportion(s, photo);
    bool fits = size.width <= canvas.width && size.height <= canvas.height;
    return fits ? size : size_to_letterbox(s, photo, canvas);
}

static image_size size_of_canvas(const image_settings *s, image_size photo) {
    image_size size = size_in_proportion(s, photo);
    return (image_size){s->width ? (uint32_t)s->width : side_in_steps(s, size.width),
                        s->height ? (uint32_t)s->height : side_in_steps(s, size.height)};
}

static image_size size_on_canvas(const image_settings *s, image_size photo, image_size canvas) {
    if (s->fit == FIT_PAD) return size_to_pad(s, photo, canvas);
    if (!s->width || !s->height) return canvas;
    return s->fit == FIT_CROP        ? size_to_crop(s, photo)
           : s->fit == FIT_LETTERBOX ? size_to_letterbox(s, photo, canvas)
                                     : size_with_margin(s);
}

static int32_t offset(const image_settings *s, uint32_t canvas, uint32_t side) {
    double half = ((double)canvas - side) / 2;
    if (s->anchor == ANCHOR_CORNER || s->fit == FIT_PAD) return 0;
    return (int32_t)(s->anchor == ANCHOR_CENTER_EVEN && half < 0 ? rint(half) : half);
}

static void place(const image_settings *s, image_size photo, pixel_format *f) {
    image_size canvas = size_of_canvas(s, photo), size = size_on_canvas(s, photo, canvas);
    f->width = canvas.width;
    f->height = canvas.height;
    f->place = (placement){size.width, size.height, offset(s, canvas.width, size.width),
                           offset(s, canvas.height, size.height)};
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
    /* These skip pixels, so they would not give the same from a photo that is already smoothed. */
    if (s->filter == FILTER_LINEAR || s->filter == FILTER_NEAREST) return 0;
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
    /* Rounding to a multiple adds less than one step to a side. */
    uint64_t side = s->long_side + s->multiple;
    uint64_t area = (s->width ? s->width : side) * (s->height ? s->height : side);
    /* Such a photo is never enlarged, but for that rounding. */
    if (!s->width && !s->height && !s->short_side)
        area = MIN(area, pixels + 2 * s->multiple * side);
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
