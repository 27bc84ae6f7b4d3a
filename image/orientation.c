#include "image/orientation.h"

#include "image/vector.h"

/* Transposing reads a column of this many rows at a time. Their cache lines must all stay loaded
 * for the columns that follow. */
enum { STRIP_ROWS = 64 };
enum { PIXELS_PER_CACHE_LINE = 16, PREFETCH_ROWS = 8 };

VECTORISED static void copy_reversed(const uint32_t *restrict from, size_t count,
                                     uint32_t *restrict to) {
    for (size_t x = 0; x < count; x++)
        to[x] = from[count - 1 - x];
}

static void place_as_rows(orientation turn, const image *band, size_t top, image *upright) {
    for (size_t y = 0; y < band->height; y++) {
        const void *from = image_row(band, y);
        void *to = image_row(upright, turn.mirror_y ? upright->height - 1 - (top + y) : top + y);
        if (turn.mirror_x)
            copy_reversed(from, band->width, to);
        else
            memcpy(to, from, image_row_size(band));
    }
}

static void prefetch(uint32_t *pixels, size_t count) {
    for (size_t x = 0; x < count; x += PIXELS_PER_CACHE_LINE)
        __builtin_prefetch(pixels + x, 1);
    __builtin_prefetch(pixels + count - 1, 1);
}

static void copy_column(const uint32_t *restrict from, ptrdiff_t step, ptrdiff_t count,
                        uint32_t *restrict to) {
    for (ptrdiff_t y = 0; y < count; y++)
        to[y] = from[y * step];
}

static void place_as_columns(orientation turn, const image *strip, size_t top, image *upright) {
    ptrdiff_t width = strip->width, height = strip->height;
    const uint32_t *from = (const uint32_t *)image_row(strip, turn.mirror_x ? height - 1 : 0);
    ptrdiff_t from_step = turn.mirror_x ? -width : width;
    size_t left = turn.mirror_x ? upright->width - top - height : top;
    uint32_t *to = (uint32_t *)image_row(upright, turn.mirror_y ? width - 1 : 0) + left;
    ptrdiff_t to_step = turn.mirror_y ? -(ptrdiff_t)upright->width : (ptrdiff_t)upright->width;

    for (ptrdiff_t x = 0; x < width; x++) {
        /* The processor does not foresee strides this long, and would stall on every row. */
        if (x + PREFETCH_ROWS < width) prefetch(to + (x + PREFETCH_ROWS) * to_step, height);
        copy_column(from + x, from_step, height, to + x * to_step);
    }
}

void orientation_place(orientation turn, const image *band, uint32_t top, image *upright) {
    for (uint32_t y = 0; y < band->height; y += STRIP_ROWS) {
        image strip = {band->width, MIN(band->height - y, STRIP_ROWS), 4, image_row(band, y)};
        if (turn.transpose)
            place_as_columns(turn, &strip, top + y, upright);
        else
            place_as_rows(turn, &strip, top + y, upright);
    }
}

bool orientation_create_upright(orientation turn, uint32_t width, uint32_t height, image *out,
                                error *err) {
    return image_create(turn.transpose ? height : width, turn.transpose ? width : height, 4, out,
                        err);
}

bool orientation_apply(orientation turn, image *picture, error *err) {
    if (orientation_is_upright(turn)) return true;
    image upright;
    if (!orientation_create_upright(turn, picture->width, picture->height, &upright, err))
        return false;
    orientation_place(turn, picture, 0, &upright);
    image_free(picture);
    *picture = upright;
    return true;
}
