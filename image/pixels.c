#include "image/pixels.h"

#include <math.h>

#include "image/resize.h"

/* The element that each value of a sample becomes. One of a narrow type is in the low bytes. */
typedef struct element_table {
    uint64_t bits[256];
} element_table;

/* Rounds and clamps. NaN becomes 0. */
static uint8_t to_byte(double value) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is positive there
    return value > 0 ? (uint8_t)(MIN(value, 255) + 0.5) : 0;
}

static bool check_type(datatype type, const char *role, error *err) {
    if (datatype_is_float(type) || type == TYPE_UINT8) return true;
    return error_set(err, ERR_INVALID, "%s must be of a float type or UINT8, not %s", role,
                     datatype_name(type));
}

static void tabulate(const pixel_format *format, size_t channel, element_table *out) {
    for (size_t sample = 0; sample < COUNT_OF(out->bits); sample++) {
        double value =
            ((double)sample * format->scale - format->mean[channel]) / format->std[channel];
        double aligned = 0;
        tensor_store(format->type, &aligned, 0,
                     format->type == TYPE_UINT8 ? to_byte(value) : value);
        memcpy(&out->bits[sample], &aligned, sizeof aligned);
    }
}

/* ITU-R 601, in the fixed point that Pillow uses. */
static uint8_t luma(const uint8_t *rgb) {
    return (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16);
}

/* Inlined so that `size` is a constant, which makes each memcpy() one move. */
__attribute__((always_inline)) static inline void store_sized(pixel_format format, size_t channel,
                                                              const element_table *table,
                                                              const uint8_t *row, char *to,
                                                              size_t size) {
    size_t step = format.planar ? size : size * format.channels;
    size_t source = format.bgr ? 2 - channel : channel;
    for (size_t x = 0; x < format.width; x++) {
        uint8_t sample = format.channels == 1 ? luma(row + x * 4) : row[x * 4 + source];
        memcpy(to + x * step, &table->bits[sample], size);
    }
}

/* Writes one channel of row `y` to its places in the tensor. */
static void store(const pixel_format *format, size_t channel, const element_table *table,
                  const uint8_t *row, size_t y, char *elements) {
    size_t size = datatype_width(format->type);
    size_t first = format->planar ? (channel * format->height + y) * format->width
                                  : y * format->width * format->channels + channel;
    char *to = elements + first * size;
    switch (size) {
        case 1: store_sized(*format, channel, table, row, to, 1); break;
        case 2: store_sized(*format, channel, table, row, to, 2); break;
        case 4: store_sized(*format, channel, table, row, to, 4); break;
        default: store_sized(*format, channel, table, row, to, 8);
    }
}

bool pixels_to_tensor(const image *picture, const pixel_format *format, void *out, error *err) {
    if (!check_type(format->type, "an image input", err)) return false;
    if (format->channels != 1 && format->channels != 3)
        return error_set(err, ERR_INVALID, "an image input must have 1 or 3 channels, not %u",
                         format->channels);
    if (!image_check_size(format->width, format->height, err))
        return error_within(err, "the model's input");

    element_table tables[3];
    for (size_t channel = 0; channel < format->channels; channel++)
        tabulate(format, channel, &tables[channel]);

    resizer *r = resizer_create(picture, format->width, format->height, &resize_bilinear);
    for (uint32_t y = 0; y < format->height; y++) {
        const uint8_t *row = resizer_row(r, y);
        for (size_t channel = 0; channel < format->channels; channel++)
            store(format, channel, &tables[channel], row, y, out);
    }
    resizer_destroy(r);
    return true;
}

static bool holds_mask(const tensor *t, const mask_format *format) {
    size_t steps = (size_t)format->width * format->height - 1, last;
    return !__builtin_mul_overflow(steps, format->stride, &last) &&
           !__builtin_add_overflow(last, format->first, &last) &&
           last < t->size / datatype_width(t->type);
}

static uint8_t mask_sample(const tensor *t, size_t index, bool logits) {
    if (t->type == TYPE_UINT8) return ((const uint8_t *)t->data)[index];
    /* The usual type skips a call that would take most of the time. */
    float value =
        t->type == TYPE_FP32 ? ((const float *)t->data)[index] : (float)tensor_number(t, index);
    if (logits) value = 1 / (1 + expf(-value));
    return to_byte(255.0 * value);
}

bool pixels_to_mask(const tensor *t, const mask_format *format, image *out, error *err) {
    *out = (image){0};
    if (!check_type(t->type, "a mask", err)) return false;
    if (!holds_mask(t, format))
        return error_set(err, ERR_INVALID, "an output of shape %s holds no mask of %ux%u",
                         shape_text(&t->shape).text, format->width, format->height);
    if (!image_create(format->width, format->height, 1, out, err))
        return error_within(err, "the model's mask");

    uint8_t *restrict to = out->pixels;
    for (size_t i = 0, count = image_area(out); i < count; i++)
        to[i] = mask_sample(t, format->first + i * format->stride, format->logits);
    return true;
}
