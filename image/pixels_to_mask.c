#include <math.h>

#include "image/elements.h"
#include "image/pixels.h"
#include "image/vector.h"

static bool check_format(const tensor *t, const mask_format *f, error *err) {
    if (f->indices ? t->type == TYPE_BYTES
                   : !datatype_is_float(t->type) && t->type != TYPE_UINT8 && t->type != TYPE_BOOL)
        return error_set(err, ERR_INVALID, "a mask must be of a float type, UINT8 or BOOL, not %s",
                         datatype_name(t->type));
    size_t classes = MAX(f->classes, 1);
    if (f->subject >= classes)
        return error_set(err, ERR_INVALID, "a mask with %zu channel%s has no channel %u", classes,
                         plural(classes), f->subject);
    return elements_fit(t, (size_t)f->width * f->height, f->stride, classes, f->class_stride) ||
           error_set(err, ERR_INVALID, "an output of shape %s holds no mask of %ux%u",
                     shape_text(&t->shape).text, f->width, f->height);
}

static float activated(const tensor *t, const mask_format *f, size_t pixel) {
    size_t at = pixel * f->stride;
    if (f->indices) return element_at(t, at) != 0 ? 1 : 0;
    float unit = f->byte_range || t->type == TYPE_UINT8 ? 1 / 255.0F : 1;
    float value = element_at(t, at + f->subject * f->class_stride) * unit;
    if (!f->logits) return value;
    if (f->classes <= 1) return 1 / (1 + expf(-value));

    /* Relative to the subject, a sum that overflows gives 0, which is right. */
    float total = 1;
    for (size_t c = 0; c < f->classes; c++)
        if (c != f->subject) total += expf(element_at(t, at + c * f->class_stride) * unit - value);
    return 1 / total;
}

/* The values that are to become 0 and 1. */
typedef struct range {
    float low, high;
} range;

/* Padding does not count: the model's answer there says nothing about the photo. */
static range find_range(const tensor *t, const mask_format *f) {
    image_size size = {f->width, f->height};
    image_box box = region_bounds(projection_source(&f->where, size), size);
    range r = {INFINITY, -INFINITY};
    for (size_t y = box.y; y < box.y + box.height; y++) {
        for (size_t x = box.x; x < box.x + box.width; x++) {
            float value = activated(t, f, y * f->width + x);
            if (isfinite(value)) r = (range){MIN(r.low, value), MAX(r.high, value)};
        }
    }
    return r.low < r.high ? r : (range){0, 1};
}

bool pixels_to_mask(const tensor *t, const mask_format *format, mask *out, error *err) {
    *out = (mask){.where = format->where, .filter = format->filter};
    if (!check_format(t, format, err)) return false;
    if (!image_create(format->width, format->height, 1, &out->map, err))
        return error_within(err, "the model's mask");

    range r = format->min_max ? find_range(t, format) : (range){0, 1};
    if (format->inverted) r = (range){r.high, r.low};
    uint8_t *restrict to = out->map.pixels;
    for (size_t i = 0, count = image_area(&out->map); i < count; i++)
        to[i] = byte_of((activated(t, format, i) - r.low) / (r.high - r.low) * 255);
    return true;
}
