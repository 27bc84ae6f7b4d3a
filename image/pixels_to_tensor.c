#include "image/pixels.h"
#include "image/vector.h"

/* The element that each value of a sample becomes. One of a narrow type is in the low bytes. */
typedef struct element_table {
    uint64_t bits[256];
} element_table;

static bool check_format(const pixel_format *format, error *err) {
    if (!datatype_is_float(format->type) && format->type != TYPE_UINT8)
        return error_set(err, ERR_INVALID,
                         "an image input must be of a float type or UINT8, not %s",
                         datatype_name(format->type));
    if (format->channels != 1 && format->channels != 3)
        return error_set(err, ERR_INVALID, "an image input must have 1 or 3 channels, not %u",
                         format->channels);
    return image_check_size(format->width, format->height, err) ||
           error_within(err, "the model's input");
}

/* The part of the canvas that the photo covers. */
static bool find_covered(const pixel_format *format, image_size photo, image_box *out, error *err) {
    int64_t x = format->place.x, y = format->place.y, left = MAX(x, 0), top = MAX(y, 0);
    int64_t right = MIN(x + photo.width, format->width);
    int64_t bottom = MIN(y + photo.height, format->height);
    if (left >= right || top >= bottom)
        return error_set(err, ERR_INVALID,
                         "an image of %ux%u at (%d, %d) lies outside the model's input of %ux%u",
                         photo.width, photo.height, format->place.x, format->place.y, format->width,
                         format->height);
    *out = (image_box){(uint32_t)left, (uint32_t)top, (uint32_t)(right - left),
                       (uint32_t)(bottom - top)};
    return true;
}

VECTORISED static bool is_opaque(const uint32_t *pixels, size_t count) {
    uint32_t all = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        all &= pixels[i];
    return all >> 24 == 255;
}

static inline uint32_t over_white(uint32_t pixel) {
    uint32_t shade = 0;
    for (int shift = 0; shift < 24; shift += 8)
        shade |= (uint32_t)multiply_bytes((uint8_t)(~pixel >> shift), pixel >> 24) << shift;
    return ~shade;
}

VECTORISED static void take_colour(const uint32_t *pixels, size_t count, uint32_t *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] = over_white(pixels[i]);
}

VECTORISED static void take_luma(const uint32_t *pixels, size_t count, uint8_t *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] = luma_of(over_white(pixels[i]));
}

static bool resize_visible(const image *picture, const pixel_format *format,
                           const resize_plan *plan, image *out, error *err) {
    const uint32_t *pixels = (const uint32_t *)picture->pixels;
    size_t count = image_area(picture);
    bool grey = format->channels == 1;
    if (!grey && (format->is_opaque || is_opaque(pixels, count)))
        return resize(picture, plan, out, err);

    image visible;
    if (!image_create(picture->width, picture->height, grey ? 1 : 4, &visible, err)) return false;
    if (grey)
        take_luma(pixels, count, visible.pixels);
    else
        take_colour(pixels, count, (uint32_t *)visible.pixels);
    bool ok = resize(&visible, plan, out, err);
    image_free(&visible);
    return ok;
}

/* Grows `shown` to cover the whole canvas. */
static bool mirror(const pixel_format *format, image *shown, image_box *covered, error *err) {
    image all;
    if (!image_create(format->width, format->height, shown->channels, &all, err)) return false;
    for (int64_t y = 0; y < all.height; y++)
        for (int64_t x = 0; x < all.width; x++)
            memcpy(image_pixel(&all, x, y),
                   image_pixel(shown, mirrored_index(x - covered->x, shown->width),
                               mirrored_index(y - covered->y, shown->height)),
                   all.channels);
    image_free(shown);
    *shown = all;
    *covered = (image_box){0, 0, all.width, all.height};
    return true;
}

/* At least 1, so that a black picture stays black. */
static uint8_t largest_sample(const image *picture) {
    uint8_t largest = 1;
    for (size_t i = 0, count = image_area(picture) * picture->channels; i < count; i++)
        if (picture->channels == 1 || i % 4 != 3) largest = MAX(largest, picture->pixels[i]);
    return largest;
}

static void tabulate(const pixel_format *format, double scale, size_t channel, element_table *out) {
    for (size_t sample = 0; sample < COUNT_OF(out->bits); sample++) {
        double value = ((double)sample * scale - format->mean[channel]) / format->std[channel];
        double aligned = 0;
        tensor_store(format->type, &aligned, 0,
                     format->type == TYPE_UINT8 ? byte_of((float)value) : value);
        memcpy(&out->bits[sample], &aligned, sizeof aligned);
    }
}

/* One channel of the tensor, and the samples that go into it. */
typedef struct plane {
    char *elements;
    size_t step; /* in bytes */
    image_size canvas;
    image_box covered;
    const uint8_t *samples;
    size_t sample_step;
    element_table table;
    uint64_t padding;
} plane;

/* Inlined so that `size` is a constant, which makes each memcpy() one move. */
static ALWAYS_INLINE void store_sized(const plane *restrict p, size_t size) {
    char *restrict to = p->elements;
    const uint8_t *from = p->samples;
    for (uint32_t y = 0; y < p->canvas.height; y++) {
        /* Above the box, the difference wraps around and so is too large as well. */
        uint32_t width = y - p->covered.y < p->covered.height ? p->covered.width : 0, x = 0;
        for (; x < p->covered.x; x++, to += p->step)
            memcpy(to, &p->padding, size);
        for (; x < p->covered.x + width; x++, to += p->step, from += p->sample_step)
            memcpy(to, &p->table.bits[*from], size);
        for (; x < p->canvas.width; x++, to += p->step)
            memcpy(to, &p->padding, size);
    }
}

static void store(const image *shown, image_box covered, const pixel_format *format, char *out) {
    size_t size = datatype_width(format->type), area = (size_t)format->width * format->height;
    double scale = format->scale_by_maximum ? 1.0 / largest_sample(shown) : format->scale;
    plane p = {.step = format->planar ? size : size * format->channels,
               .canvas = {format->width, format->height},
               .covered = covered,
               .sample_step = shown->channels};
    for (size_t channel = 0; channel < format->channels; channel++) {
        p.elements = out + channel * size * (format->planar ? area : 1);
        p.samples = shown->pixels + (format->bgr ? format->channels - 1 - channel : channel);
        tabulate(format, scale, channel, &p.table);
        p.padding = format->pad_with_zero ? 0 : p.table.bits[format->pad[channel]];
        switch (size) {
            case 1: store_sized(&p, 1); break;
            case 2: store_sized(&p, 2); break;
            case 4: store_sized(&p, 4); break;
            default: store_sized(&p, 8);
        }
    }
}

bool pixels_to_tensor(const image *picture, const pixel_format *format, void *out, error *err) {
    image_size size = placement_size(format->place, (image_size){format->width, format->height});
    image_box covered;
    if (!check_format(format, err) || !find_covered(format, size, &covered, err)) return false;

    resize_plan plan = {.filter = format->filter, .size = size, .part = covered};
    plan.part.x -= (uint32_t)format->place.x;
    plan.part.y -= (uint32_t)format->place.y;
    image shown;
    if (!resize_visible(picture, format, &plan, &shown, err)) return false;
    bool is_padded = covered.width < format->width || covered.height < format->height;
    bool ok = !(is_padded && format->pad_with_mirror) || mirror(format, &shown, &covered, err);
    if (ok) store(&shown, covered, format, out);
    image_free(&shown);
    return ok;
}
