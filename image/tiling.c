#include "image/tiling.h"

#include "image/parallel.h"

/* Real-ESRGAN's. Larger tiles can afford more. */
enum { LEAST_MARGIN = 10 };

static uint32_t round_up(size_t length, uint32_t multiple) {
    return (uint32_t)(parts_of(length, multiple) * multiple);
}

static uint32_t longest_tile(uint32_t fixed, const tile_terms *terms) {
    return fixed ? fixed : round_up(terms->longest, terms->multiple);
}

static tile_axis plan_axis(uint32_t length, uint32_t fixed, const tile_terms *terms) {
    uint32_t multiple = terms->multiple, longest = longest_tile(fixed, terms);
    uint32_t padded = round_up(length + (terms->always_pads && !fixed), multiple);
    tile_axis a = {.padded = MAX(padded, fixed), .count = 1};
    a.tile = MIN(a.padded, longest);
    if (a.tile == a.padded) return a;

    a.margin = MIN(terms->margin ? terms->margin : MAX(longest / 16, LEAST_MARGIN), longest / 3);
    a.fade = MIN(a.margin, (longest - 2 * a.margin) / 8);
    a.step = MAX(longest - 2 * a.margin - a.fade, 1);
    if (a.step >= multiple) a.step -= a.step % multiple;
    a.count = (uint32_t)parts_of(a.padded - longest, a.step) + 1;
    if (fixed || a.step < multiple) return a;

    /* A photo that is a little too large for one tile should not cost two of the largest. */
    uint32_t overlap = longest - a.step;
    a.step = round_up(parts_of(a.padded - overlap, a.count), multiple);
    a.tile = a.step + overlap;
    return a;
}

tiling tiling_plan(image_size photo, const tile_terms *terms) {
    return (tiling){plan_axis(photo.width, terms->fixed.width, terms),
                    plan_axis(photo.height, terms->fixed.height, terms), terms->reflects};
}

image_size tiling_largest_tile(const tile_terms *terms) {
    return (image_size){longest_tile(terms->fixed.width, terms),
                        longest_tile(terms->fixed.height, terms)};
}

/* Where the margin begins, of any tile but the last. */
static uint32_t end_of(const tile_axis *a, uint32_t index) {
    return index * a->step + a->tile - a->margin;
}

tile_span tiling_span(const tile_axis *a, uint32_t index) {
    bool is_first = index == 0, is_last = index == a->count - 1;
    return (tile_span){.start = is_last ? a->padded - a->tile : index * a->step,
                       .first = is_first ? 0 : end_of(a, index - 1) - a->fade,
                       .end = is_last ? a->padded : end_of(a, index),
                       .fade_in = is_first ? 0 : a->fade,
                       .fade_out = is_last ? 0 : a->fade};
}

static uint32_t mirrored(const tiling *t, uint32_t at, uint32_t length) {
    if (at < length) return at;
    if (length < 2) return 0;
    bool repeats_edge = !t->reflects;
    uint32_t period = 2 * (repeats_edge ? length : length - 1);
    at %= period;
    return at < length ? at : period - repeats_edge - at;
}

void tiling_cut(const tiling *t, const image *photo, size_t index, image *tile) {
    uint32_t left = tiling_span(&t->across, (uint32_t)(index % t->across.count)).start;
    uint32_t top = tiling_span(&t->down, (uint32_t)(index / t->across.count)).start;
    for (uint32_t y = 0; y < tile->height; y++) {
        const uint32_t *from =
            (const uint32_t *)image_row(photo, mirrored(t, top + y, photo->height));
        uint32_t *to = (uint32_t *)image_row(tile, y);
        for (uint32_t x = 0; x < tile->width; x++)
            to[x] = from[mirrored(t, left + x, photo->width)] | 0xff000000;
    }
}
