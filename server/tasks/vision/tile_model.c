#include "server/tasks/vision/tile_model.h"

#include <math.h>

#include "server/tasks/vision/canvas.h"
#include "server/tasks/vision/result.h"

enum { USUAL_TILE = 512, CARD_SIDE = 64, LARGEST_SCALE = 16 };

tile_terms tile_terms_of(const model_info *m) {
    const image_settings *s = &m->settings.image;
    return (tile_terms){.fixed = {(uint32_t)s->width, (uint32_t)s->height},
                        .longest = s->tile ? (uint32_t)s->tile : USUAL_TILE,
                        .multiple = (uint32_t)MAX(s->multiple, 1),
                        .margin = (uint32_t)s->tile_margin,
                        .always_pads = m->recipe.mirroring == MIRROR_SYMMETRIC_ALWAYS,
                        .reflects = m->recipe.mirroring == MIRROR_REFLECT};
}

static pixel_format canvas_of(const model_info *m, image_size tile) {
    pixel_format f = canvas_for(m, tile);
    f.width = tile.width;
    f.height = tile.height;
    f.place = (placement){0};
    f.is_opaque = true;
    /* Each tile has a maximum of its own, which would show as seams. */
    if (f.scale_by_maximum) f.scale = 1 / 255.0F;
    f.scale_by_maximum = false;
    return f;
}

size_t tile_input_bytes(const model_info *m, image_size tile) {
    pixel_format canvas = canvas_of(m, tile);
    return canvas_tensor(m, &canvas, 1).size;
}

bool tile_feed(job *j, const image *tile, error *err) {
    pixel_format canvas = canvas_of(j->model, image_size_of(tile));
    return canvas_feed(j, tile, &canvas, err) && canvas_add_companions(j, &canvas, 1, err);
}

/* `dims` are three. */
static bool try_layout(const int64_t *dims, bool planar, image_size tile, tile_format *f) {
    int64_t planes = dims[planar ? 0 : 2], height = dims[planar], width = dims[planar + 1];
    int64_t scale = width / tile.width;
    f->planar = planar;
    f->planes = (uint32_t)planes;
    f->scale = (uint32_t)scale;
    return (planes == 1 || planes == 3) && scale >= 1 && scale <= LARGEST_SCALE &&
           width == scale * tile.width && height == scale * tile.height;
}

static bool find_layout(const model_info *m, const tensor *t, image_size tile, tile_format *f,
                        error *err) {
    const shape *s = &t->shape;
    bool planar = m->settings.image.layout == LAYOUT_NCHW;
    const int64_t *dims = s->dims + (s->rank == 4);
    if ((s->rank == 3 || (s->rank == 4 && s->dims[0] == 1)) &&
        (try_layout(dims, planar, tile, f) || try_layout(dims, !planar, tile, f)))
        return true;
    error why;
    error_format(&why, ERR_INVALID,
                 "which is no picture of 1 to %d whole times the %ux%u pixels that it was given",
                 LARGEST_SCALE, tile.width, tile.height);
    return result_fail_output(t, why.text, err);
}

static void set_range(const model_info *m, picture_range range, tile_format *f) {
    pixel_format fed = canvas_of(m, (image_size){1, 1});
    for (size_t c = 0; c < 3; c++) {
        f->black[c] = range == RANGE_INPUT    ? -fed.mean[c] / fed.std[c]
                      : range == RANGE_SIGNED ? -1
                                              : 0;
        f->white[c] = range == RANGE_INPUT   ? (255 * fed.scale - fed.mean[c]) / fed.std[c]
                      : range == RANGE_BYTES ? 255
                                             : 1;
    }
}

bool tile_read(const model_info *m, const tensor *output, image_size tile, picture_traits known,
               tile_format *out, error *err) {
    const image_settings *s = &m->settings.image;
    *out =
        (tile_format){.bgr = s->channels == CHANNELS_BGR, .range_is_guess = s->range == RANGE_AUTO};
    set_range(m, known.range, out);
    return find_layout(m, output, tile, out, err) &&
           (out->scale == known.scale ||
            result_fail_output(output, "so its scale depends on the size that it is given", err));
}

image_size tile_card_size(const model_info *m) {
    tile_terms terms = tile_terms_of(m);
    terms.longest = MIN(terms.longest, CARD_SIDE);
    return tiling_largest_tile(&terms);
}

/* Level for a quarter at each end, so that a blur leaves the extremes. */
static uint8_t card_ramp(uint32_t at, uint32_t length) {
    return (uint8_t)(255 * fmin(fmax(2 * (at + 0.5) / length - 0.5, 0), 1));
}

bool tile_feed_card(job *j, error *err) {
    image_size size = tile_card_size(j->model);
    image card;
    if (!image_create(size.width, size.height, 4, &card, err)) return false;
    for (uint32_t y = 0; y < size.height; y++) {
        for (uint32_t x = 0; x < size.width; x++) {
            uint8_t red = card_ramp(x, size.width), blue = card_ramp(y, size.height);
            memcpy(image_pixel(&card, x, y), (uint8_t[]){red, (red + blue) / 2, blue, 255}, 4);
        }
    }
    bool ok = tile_feed(j, &card, err);
    image_free(&card);
    return ok;
}

static picture_range guess_range(const model_info *m, const tensor *t) {
    double least = INFINITY, most = -INFINITY, black = INFINITY, white = -INFINITY;
    for (size_t i = 0, count = tensor_count(t); i < count; i++) {
        least = fmin(least, tensor_number(t, i));
        most = fmax(most, tensor_number(t, i));
    }
    tile_format fed;
    set_range(m, RANGE_INPUT, &fed);
    for (size_t c = 0; c < 3; c++) {
        black = fmin(black, fed.black[c]);
        white = fmax(white, fed.white[c]);
    }
    if (datatype_is_integer(t->type)) return RANGE_BYTES;
    if (black < 0 && fmax(fabs(least - black), fabs(most - white)) < (white - black) / 4)
        return RANGE_INPUT;
    if (most > 16) return RANGE_BYTES;
    /* Sharpening overshoots black and white alike. */
    return least < -0.25 && 1 - least > 2 * most - 0.75 ? RANGE_SIGNED : RANGE_UNIT;
}

bool tile_read_card(const job *j, picture_traits *out, error *err) {
    const model_info *m = j->model;
    picture_range given = m->settings.image.range;
    tile_format f;
    if (!find_layout(m, j->outputs, tile_card_size(m), &f, err)) return false;
    *out = (picture_traits){f.scale, f.planes, given ? given : guess_range(m, j->outputs)};
    return true;
}
