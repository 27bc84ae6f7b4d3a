#include "image/components.h"

#include <stdlib.h>

#include "image/elements.h"
#include "image/memory.h"

typedef struct run {
    uint32_t y;
    uint16_t first, last;
} run;

typedef struct search {
    /* The corners of the map's pixels: 1 at each of a pixel that is over the threshold, until its
     * component has been found. */
    image corners;
    buffer pending; /* runs whose neighbours have yet to be looked at */

    /* Of the component under way. A row that it does not reach has `first` after `last`. */
    run *extents;
    uint32_t top, bottom;
    point *outline, *hull;
} search;

static void mark_corners(const tensor *map, image_size size, float threshold, image *corners) {
    memset(corners->pixels, 0, image_area(corners));
    for (size_t y = 0, i = 0; y < size.height; y++) {
        uint8_t *above = image_row(corners, y), *below = image_row(corners, y + 1);
        for (size_t x = 0; x < size.width; x++)
            if (element_at(map, i++) > threshold)
                above[x] = above[x + 1] = below[x] = below[x + 1] = 1;
    }
}

/* Moves the whole run that this corner is in to the component. */
static bool take_run(search *s, uint32_t x, uint32_t y, error *err) {
    uint8_t *row = image_row(&s->corners, y);
    run r = {y, (uint16_t)x, (uint16_t)x};
    while (r.first > 0 && row[r.first - 1])
        r.first--;
    while (r.last + 1U < s->corners.width && row[r.last + 1])
        r.last++;
    memset(row + r.first, 0, r.last - r.first + 1U);

    run *extent = &s->extents[y];
    *extent = (run){y, MIN(extent->first, r.first), MAX(extent->last, r.last)};
    s->bottom = MAX(s->bottom, y);
    if (!memory_reserve(&s->pending, sizeof r, err)) return false;
    buffer_append(&s->pending, &r, sizeof r);
    return true;
}

static bool take_neighbours(search *s, run r, uint32_t y, error *err) {
    if (y >= s->corners.height) return true; /* above the first row, it has wrapped around */
    const uint8_t *row = image_row(&s->corners, y);
    uint32_t end = MIN(r.last + 2U, s->corners.width);
    for (uint32_t x = MAX(r.first, 1U) - 1; x < end; x++)
        if (row[x] && !take_run(s, x, y, err)) return false;
    return true;
}

/* No row above `y` has any corner left. */
static bool flood(search *s, uint32_t x, uint32_t y, error *err) {
    s->top = s->bottom = y;
    bool ok = take_run(s, x, y, err);
    while (ok && s->pending.size > 0) {
        run r;
        memcpy(&r, s->pending.data + (s->pending.size -= sizeof r), sizeof r);
        ok = take_neighbours(s, r, r.y - 1, err) && take_neighbours(s, r, r.y + 1, err);
    }
    return ok;
}

static const run unreached = {.first = UINT16_MAX};

static rectangle take_box(search *s) {
    size_t count = 0;
    for (uint32_t y = s->top; y <= s->bottom; y++) {
        s->outline[count++] = (point){s->extents[y].first, y};
        s->outline[count++] = (point){s->extents[y].last, y};
        s->extents[y] = unreached;
    }
    return rectangle_around(s->outline, count, s->hull);
}

static double mean_within(const tensor *map, image_size size, rectangle box) {
    rectangle_rows rows = rectangle_rows_of(box, size.width, size.height);
    double total = 0, count = 0;
    for (uint32_t y = rows.first, x, end; y < rows.end; y++) {
        rectangle_row(&rows, y, &x, &end);
        for (count += end - x; x < end; x++)
            total += element_at(map, (size_t)y * size.width + x);
    }
    return count > 0 ? total / count : 0;
}

bool components_find(const tensor *map, image_size size, float threshold, component_taker *take,
                     void *context, error *err) {
    if (MAX(size.width, size.height) >= UINT16_MAX)
        return error_set(err, ERR_INVALID, "a map of %ux%u is too large to search", size.width,
                         size.height);
    size_t rows = size.height + 1;
    search s = {0};
    if (!image_create(size.width + 1, size.height + 1, 1, &s.corners, err)) return false;
    mark_corners(map, size, threshold, &s.corners);
    s.extents = xrealloc(NULL, rows, sizeof *s.extents);
    s.outline = xrealloc(NULL, 4 * rows + 1, sizeof *s.outline);
    s.hull = s.outline + 2 * rows;
    for (size_t y = 0; y < rows; y++)
        s.extents[y] = unreached;

    bool ok = true;
    const uint8_t *at = s.corners.pixels, *end = at + image_area(&s.corners);
    while (ok && (at = memchr(at, 1, (size_t)(end - at)))) {
        size_t place = (size_t)(at - s.corners.pixels);
        ok = flood(&s, place % s.corners.width, place / s.corners.width, err);
        rectangle box = take_box(&s);
        ok = ok && take(context, (component){box, mean_within(map, size, box)}, err);
    }
    free(s.outline);
    free(s.extents);
    buffer_free(&s.pending);
    image_free(&s.corners);
    return ok;
}
