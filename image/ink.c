#include "image/ink.h"

#include <stdlib.h>

#include "image/vector.h"

/* In samples. An edge is measured over two, since blur spreads it. */
enum { CELL = 8, REACH = 2, SHARP = 36, FEWEST_EDGES = 4 };

static void cover(image *cells, rectangle r, double cell) {
    /* Half a cell's diagonal more on each side takes in every cell that it touches. */
    r = (rectangle){{r.centre.x / cell, r.centre.y / cell},
                    r.width / cell + M_SQRT2,
                    r.height / cell + M_SQRT2,
                    r.angle};
    rectangle_rows rows = rectangle_rows_of(r, cells->width, cells->height);
    for (uint32_t y = rows.first, x, end; y < rows.end; y++) {
        rectangle_row(&rows, y, &x, &end);
        memset(image_row(cells, y) + x, 1, end - x);
    }
}

static int luma_at(const image *picture, size_t x, size_t y) {
    const uint32_t *row = (const uint32_t *)image_row(picture, MIN(y, picture->height - 1));
    return luma_of(row[MIN(x, picture->width - 1)]);
}

static bool has_mark(const image *picture, size_t left, size_t top, size_t step) {
    size_t across = 0, down = 0;
    for (size_t y = top; y < top + CELL * step; y += step)
        for (size_t x = left; x < left + CELL * step; x += step) {
            int luma = luma_at(picture, x, y);
            across += abs(luma_at(picture, x + REACH * step, y) - luma) >= SHARP;
            down += abs(luma_at(picture, x, y + REACH * step) - luma) >= SHARP;
        }
    return MIN(across, down) >= FEWEST_EDGES;
}

bool ink_find(const image *picture, uint32_t step, const rectangle *known, size_t count,
              region *out, error *err) {
    uint32_t cell = CELL * step;
    image covered;
    if (!image_create((picture->width - 1) / cell + 1, (picture->height - 1) / cell + 1, 1,
                      &covered, err))
        return false;
    memset(covered.pixels, 0, image_area(&covered));
    for (size_t i = 0; i < count; i++)
        cover(&covered, known[i], cell);

    *out = (region){0};
    for (uint32_t y = 0; y < picture->height; y += cell)
        for (uint32_t x = 0; x < picture->width; x += cell)
            if (!*image_pixel(&covered, x / cell, y / cell) && has_mark(picture, x, y, step))
                *out = region_join(*out, (region){x, y, x + cell, y + cell});
    image_free(&covered);
    return true;
}
