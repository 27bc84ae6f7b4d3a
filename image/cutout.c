#include "image/cutout.h"

#include <math.h>

#include "image/colour.h"
#include "image/refine.h"
#include "image/vector.h"

/* In this file a pixel is a little-endian word with alpha on top. */
typedef struct layers {
    const image *photo; /* NULL for a mask alone */
    image alpha;
    uint32_t background;
    image_box box;
} layers;

/* Zeroing the hidden pixels keeps the removed background out of the file, which also makes it
 * smaller and quicker to compress. */
VECTORISED static void apply_alpha(const uint32_t *photo, const uint8_t *alphas, size_t width,
                                   uint32_t *restrict to) {
    for (size_t x = 0; x < width; x++) {
        uint32_t pixel = photo[x], alpha = multiply_bytes((uint8_t)(pixel >> 24), alphas[x]);
        to[x] = alpha ? (pixel & 0xffffff) | alpha << 24 : 0;
    }
}

/* Porter and Duff's "over", with straight alpha. One of the two must show. */
static ALWAYS_INLINE uint32_t over(uint32_t top, uint32_t bottom) {
    int32_t cover = (int32_t)(top >> 24), behind = (int32_t)(bottom >> 24) * (255 - cover);
    float total = (float)(cover * 255 + behind), share = (float)behind / total;
    // NOLINTBEGIN(bugprone-incorrect-roundings): nothing here is negative
    uint32_t result = (uint32_t)(int32_t)(total * (1 / 255.0F) + 0.5F) << 24;
    for (unsigned shift = 0; shift < 24; shift += 8) {
        int32_t front = (int32_t)(top >> shift & 255), back = (int32_t)(bottom >> shift & 255);
        result |= (uint32_t)(int32_t)((float)front + (float)(back - front) * share + 0.5F) << shift;
    }
    // NOLINTEND(bugprone-incorrect-roundings)
    return result;
}

VECTORISED static void lay_over(uint32_t *pixels, size_t width, uint32_t background) {
    for (size_t x = 0; x < width; x++)
        pixels[x] = over(pixels[x], background);
}

static void paint(const void *context, uint32_t y, uint8_t *row) {
    const layers *l = context;
    const uint8_t *alphas = image_pixel(&l->alpha, l->box.x, l->box.y + y);
    if (!l->photo) {
        memcpy(row, alphas, l->box.width);
        return;
    }
    apply_alpha((const uint32_t *)image_pixel(l->photo, l->box.x, l->box.y + y), alphas,
                l->box.width, (uint32_t *)row);
    if (l->background >> 24) lay_over((uint32_t *)row, l->box.width, l->background);
}

static bool is_subject(const layers *l, size_t x, size_t y, uint8_t threshold) {
    uint8_t alpha = *image_pixel(&l->alpha, x, y);
    return alpha > threshold &&
           (!l->photo || multiply_bytes(alpha, image_pixel(l->photo, x, y)[3]) > threshold);
}

static image_box find_subject(const layers *l, uint8_t threshold, uint32_t padding) {
    int64_t width = l->alpha.width, height = l->alpha.height;
    int64_t left = width, right = 0, top = height, bottom = 0;
    for (int64_t y = 0; y < height; y++) {
        int64_t first = 0, end = width;
        while (first < width && !is_subject(l, first, y, threshold))
            first++;
        if (first == width) continue;
        while (end > right && !is_subject(l, end - 1, y, threshold))
            end--;
        left = MIN(left, first);
        right = end;
        top = MIN(top, y);
        bottom = y + 1;
    }
    if (bottom == 0) return l->box;

    left = MAX(left - padding, 0);
    top = MAX(top - padding, 0);
    return (image_box){(uint32_t)left, (uint32_t)top,
                       (uint32_t)(MIN(right + padding, width) - left),
                       (uint32_t)(MIN(bottom + padding, height) - top)};
}

/* A subject that has been resized, and its place on the canvas. */
typedef struct staging {
    image subject; /* its colours are multiplied by alpha, or hidden black would darken the edge */
    image_box place;
    uint32_t width, background;
} staging;

static void premultiply(uint8_t *pixel, size_t count) {
    for (; count-- > 0; pixel += 4)
        for (size_t c = 0; c < 3; c++)
            pixel[c] = multiply_bytes(pixel[c], pixel[3]);
}

static image_box place_on_canvas(image_box subject, image_size canvas, double fill) {
    double scale =
        fill * fmin((double)canvas.width / subject.width, (double)canvas.height / subject.height);
    uint32_t width = (uint32_t)fmax(round(subject.width * scale), 1),
             height = (uint32_t)fmax(round(subject.height * scale), 1);
    return (image_box){(canvas.width - width) / 2, (canvas.height - height) / 2, width, height};
}

static bool stage(const layers *l, const cutout_options *options, staging *out, error *err) {
    *out = (staging){.place = place_on_canvas(l->box, options->canvas, options->fill),
                     .width = options->canvas.width,
                     .background = l->background};
    layers bare = {l->photo, l->alpha, .box = l->box};
    image subject;
    if (!image_create(l->box.width, l->box.height, l->photo ? 4 : 1, &subject, err)) return false;
    for (uint32_t y = 0; y < subject.height; y++)
        paint(&bare, y, image_row(&subject, y));
    if (l->photo) premultiply(subject.pixels, image_area(&subject));

    resize_plan plan = {.filter = RESIZE_LANCZOS, .size = {out->place.width, out->place.height}};
    bool ok = resize(&subject, &plan, &out->subject, err);
    image_free(&subject);
    return ok;
}

static void paint_canvas(const void *context, uint32_t y, uint8_t *row) {
    const staging *s = context;
    size_t channels = s->subject.channels;
    memset(row, 0, s->width * channels);
    if (y >= s->place.y && y - s->place.y < s->place.height) {
        uint8_t *to = row + s->place.x * channels;
        memcpy(to, image_row(&s->subject, y - s->place.y), image_row_size(&s->subject));
        if (channels == 4) colour_unpremultiply(&(image){s->place.width, 1, 4, to});
    }
    if (channels == 4 && s->background >> 24) lay_over((uint32_t *)row, s->width, s->background);
}

static bool encode_on_canvas(const layers *l, const cutout_options *options, encode_order order,
                             buffer *out, error *err) {
    staging s;
    order.size = options->canvas;
    order.paint = paint_canvas;
    order.context = &s;
    bool ok = stage(l, options, &s, err) && encode(&order, out, err);
    image_free(&s.subject);
    return ok;
}

static uint32_t choose_background(const cutout_options *options) {
    uint32_t colour;
    memcpy(&colour, options->background, sizeof colour);
    return options->encoding == ENCODING_JPEG ? over(colour, UINT32_MAX) : colour;
}

/* How many pixels of the photo one pixel of the mask spans. */
static double coarseness(const mask *m, image_size photo) {
    region from = projection_source(&m->where, image_size_of(&m->map));
    image_box onto = projection_target(&m->where, photo);
    return (onto.width / (from.right - from.left) + onto.height / (from.bottom - from.top)) / 2;
}

static bool make_alpha(image *photo, const mask *m, const cutout_options *options, image *out,
                       error *err) {
    image_size size = image_size_of(photo);
    return mask_project(m, size, out, err) && (!options->clean || mask_clean(out, err)) &&
           (!options->refine || refine(photo, out, coarseness(m, size), options->threads, err));
}

bool cutout_make(image *photo, const mask *m, const cutout_options *options, buffer *out,
                 image_box *box, error *err) {
    bool has_canvas = options->canvas.width > 0;
    image_size size = has_canvas ? options->canvas : image_size_of(photo);
    if ((has_canvas || !options->crop) && !encoding_check_size(options->encoding, size, err))
        return false;
    layers l = {.photo = options->mask_only ? NULL : photo,
                .background = choose_background(options),
                .box = {0, 0, photo->width, photo->height}};
    bool ok = make_alpha(photo, m, options, &l.alpha, err);
    if (ok && (options->crop || has_canvas))
        l.box = find_subject(&l, options->threshold, has_canvas ? 0 : options->padding);

    encode_order order = {.encoding = options->encoding,
                          .quality = options->quality,
                          .threads = options->threads,
                          .density = options->density,
                          .size = {l.box.width, l.box.height},
                          .channels = options->mask_only ? 1 : 4,
                          .paint = paint,
                          .context = &l};
    ok = ok &&
         (has_canvas ? encode_on_canvas(&l, options, order, out, err) : encode(&order, out, err));
    image_free(&l.alpha);
    *box = l.box;
    return ok;
}

uint64_t cutout_memory(uint64_t pixels, const cutout_options *options) {
    /* Bytes a pixel, for a photo of noise. libwebp holds several forms of the whole picture. */
    enum { ALPHA = 1, RGBA = 4, PLAIN_FILE = 4, LOSSY_WEBP = 24, LOSSLESS_WEBP = 32 };
    uint64_t encoding = options->encoding != ENCODING_WEBP ? (options->mask_only ? 1 : PLAIN_FILE)
                        : options->quality < 100           ? LOSSY_WEBP
                                                           : LOSSLESS_WEBP;
    uint64_t canvas = (uint64_t)options->canvas.width * options->canvas.height;
    uint64_t writing =
        canvas ? canvas * RGBA + MAX(pixels * RGBA, canvas * encoding) : pixels * encoding;
    /* The steps follow one another, and cleaning takes less than any encoding. */
    return pixels * ALPHA + MAX(writing, options->refine ? refine_memory(pixels) : 0);
}
