#include "image/cutout.h"

#include "image/encode_png.h"
#include "image/resize.h"
#include "image/vector.h"

typedef struct layers {
    const image *canvas;
    resizer *mask;
} layers;

/* A pixel is a little-endian word with alpha on top. Zeroing the hidden ones keeps the removed
 * background out of the file, which also makes it smaller and quicker to compress. */
VECTORISED static void apply_mask(const uint32_t *photo, const uint8_t *mask, size_t width,
                                  uint32_t *restrict to) {
    for (size_t x = 0; x < width; x++) {
        uint32_t pixel = photo[x], alpha = multiply_bytes((uint8_t)(pixel >> 24), mask[x]);
        to[x] = alpha ? (pixel & 0xffffff) | alpha << 24 : 0;
    }
}

static void paint_cutout(void *context, uint32_t y, uint8_t *row) {
    const layers *l = context;
    apply_mask((const uint32_t *)image_row(l->canvas, y), resizer_row(l->mask, y), l->canvas->width,
               (uint32_t *)row);
}

static void paint_mask(void *context, uint32_t y, uint8_t *row) {
    const layers *l = context;
    memcpy(row, resizer_row(l->mask, y), l->canvas->width);
}

static bool encode(image *canvas, const image *mask, row_painter *paint, buffer *out, error *err) {
    layers l = {canvas, resizer_create(mask, canvas->width, canvas->height, &resize_bilinear)};
    bool ok = encode_png(canvas, paint, &l, out, err);
    resizer_destroy(l.mask);
    return ok;
}

bool cutout_png(image *photo, const image *mask, buffer *out, error *err) {
    return encode(photo, mask, paint_cutout, out, err);
}

bool cutout_mask_png(const image *mask, uint32_t width, uint32_t height, buffer *out, error *err) {
    image canvas;
    if (!image_create(width, height, 1, &canvas, err)) return false;
    bool ok = encode(&canvas, mask, paint_mask, out, err);
    image_free(&canvas);
    return ok;
}
