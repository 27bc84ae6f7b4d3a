#include "image/mosaic.h"

#include <math.h>

#include "image/elements.h"
#include "image/encode.h"
#include "image/resize.h"
#include "image/vector.h"

/* Returns whether that changed nothing. */
static bool lay_over_white(image *photo) {
    bool is_opaque = true;
    for (uint8_t *p = photo->pixels, *end = image_row(photo, photo->height); p < end; p += 4) {
        if (p[3] == 255) continue;
        is_opaque = false;
        for (size_t c = 0; c < 3; c++)
            p[c] = 255 - multiply_bytes(255 - p[c], p[3]);
    }
    return is_opaque;
}

bool mosaic_begin(image *photo, uint32_t scale, mosaic *out, error *err) {
    image_size size = {photo->width * scale, photo->height * scale};
    out->is_opaque = lay_over_white(photo);
    if (out->is_opaque && !out->keeps_colours)
        return image_create(size.width, size.height, 4, &out->picture, err);
    /* Tiles paint over whatever they bring. Bicubic would put a ring around a sharp outline. */
    resize_plan plan = {.filter = out->is_opaque ? RESIZE_BICUBIC : RESIZE_BILINEAR, .size = size};
    return resize(photo, &plan, &out->picture, err);
}

static tile_span scaled_span(const tile_axis *a, size_t index, uint32_t scale) {
    tile_span s = tiling_span(a, (uint32_t)index);
    return (tile_span){s.start * scale, s.first * scale, s.end * scale, s.fade_in * scale,
                       s.fade_out * scale};
}

/* From 0 to 1, for a pixel that lies `depth` inside an edge that fades. */
static float ramp(uint32_t depth, uint32_t fade) {
    return depth < fade ? ((float)depth + 0.5F) / (float)fade : 1;
}

/* A pixel is the weighted mean of up to four tiles. This is one's share of those that have come. */
static float share_of(tile_span across, uint32_t x, float row_weight) {
    float in = ramp(x - across.first, across.fade_in);
    float out = ramp(across.end - 1 - x, across.fade_out);
    return row_weight * in * out / (1 - row_weight + row_weight * out);
}

typedef struct reader {
    const tensor *t;
    const tile_format *format;
    size_t stride, plane_stride;
    float gain[3];
    size_t count, wild; /* of samples; the latter miss the range by more than its width */
    bool saw_nan;
} reader;

static void read_colour(reader *r, size_t pixel, float rgb[3]) {
    const tile_format *f = r->format;
    for (size_t c = 0; c < 3; c++) {
        size_t plane = f->planes == 1 ? 0 : f->bgr ? 2 - c : c;
        float element = element_at(r->t, pixel * r->stride + plane * r->plane_stride);
        float sample = (element - f->black[plane]) * r->gain[plane];
        r->saw_nan |= isnan(sample);
        r->wild += sample < -255 || sample > 2 * 255;
        rgb[c] = sample > 0 ? MIN(sample, 255) : 0;
    }
    r->count += 3;
}

static void paint_row(const mosaic *m, reader *r, tile_span across, size_t first_pixel,
                      float row_weight, uint8_t *row) {
    for (uint32_t x = across.first; x < MIN(across.end, m->picture.width); x++) {
        uint8_t *to = row + (size_t)x * 4;
        float rgb[3], share = share_of(across, x, row_weight);
        read_colour(r, first_pixel + x - across.start, rgb);
        float luma = m->keeps_colours ? (float)luma_of(*(const uint32_t *)to) : 0;
        for (size_t c = 0; c < 3; c++) {
            float fresh = m->keeps_colours ? (float)to[c] + rgb[c] - luma : rgb[c];
            to[c] = byte_of(share < 1 ? (float)to[c] + (fresh - (float)to[c]) * share : fresh);
        }
    }
}

bool mosaic_add(mosaic *m, size_t index, const tensor *t, const tile_format *f, error *err) {
    const tiling *plan = &m->tiling;
    tile_span across = scaled_span(&plan->across, index % plan->across.count, f->scale);
    tile_span down = scaled_span(&plan->down, index / plan->across.count, f->scale);
    size_t width = (size_t)plan->across.tile * f->scale;
    reader r = {.t = t,
                .format = f,
                .stride = f->planar ? 1 : f->planes,
                .plane_stride = f->planar ? width * plan->down.tile * f->scale : 1};
    for (size_t c = 0; c < f->planes; c++)
        r.gain[c] = 255 / (f->white[c] - f->black[c]);

    for (uint32_t y = down.first; y < MIN(down.end, m->picture.height); y++)
        paint_row(m, &r, across, (y - down.start) * width, ramp(y - down.first, down.fade_in),
                  image_row(&m->picture, y));
    if (r.saw_nan)
        return error_set(err, ERR_INVALID,
                         "its picture holds NaN; if it computes in half precision, use full");
    return !f->range_is_guess || 2 * r.wild <= r.count ||
           error_set(err, ERR_INVALID,
                     "most of its picture lies far outside %g..%g, which was guessed to be its "
                     "range; set \"range\" under \"image\" in its inferd.json",
                     f->black[0], f->white[0]);
}

static void paint_over_white(const void *picture, uint32_t y, uint8_t *row) {
    const uint8_t *from = image_row(picture, y);
    for (size_t x = 0, width = ((const image *)picture)->width; x < width; x++)
        memcpy(row + 3 * x, from + 4 * x, 3);
}

/* Takes the white out again, or a soft outline would glow on a dark page. */
static void paint_with_alpha(const void *picture, uint32_t y, uint8_t *row) {
    const uint8_t *from = image_row(picture, y);
    for (size_t i = 0, size = image_row_size(picture); i < size; i += 4) {
        uint8_t alpha = row[i + 3] = from[i + 3];
        for (size_t c = i; c < i + 3; c++)
            row[c] = alpha ? 255 - divide_bytes(255 - from[c], alpha) : 0;
    }
}

bool mosaic_encode(const mosaic *m, encode_order order, buffer *out, error *err) {
    bool has_alpha = !m->is_opaque && order.encoding != ENCODING_JPEG;
    order.size = image_size_of(&m->picture);
    order.channels = has_alpha ? 4 : 3;
    order.paint = has_alpha ? paint_with_alpha : paint_over_white;
    order.context = &m->picture;
    return encode(&order, out, err);
}
