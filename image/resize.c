/* Each axis is filtered on its own, with floats in between. Going down blends whole rows, which
 * vectorises well; going across does not, so it is done on whichever side has fewer rows. */
#include "image/resize.h"

#include <math.h>
#include <stdlib.h>

#include "image/vector.h"

/* The source pixels that make one pixel of the result, along one axis. */
typedef struct window {
    uint32_t first, count;
    const float *weights;
} window;

typedef struct axis {
    uint32_t size;
    size_t max_count;
    window *windows; /* `size` of them */
    float *weights;
} axis;

/* A source row that has been stretched across. */
typedef struct stretched_row {
    uint32_t y;
    float *samples;
} stretched_row;

struct resizer {
    const image *source;
    axis across, down;
    size_t row_size;
    float *line;           /* as wide as the source */
    float *sum;            /* as wide as the result */
    uint8_t *row;          /* `sum`, rounded */
    stretched_row *recent; /* only if the height grows: row y is at y % down.max_count */
};

static double triangle(double distance) {
    return MAX(1 - fabs(distance), 0);
}

const resize_filter resize_bilinear = {.radius = 1, .weight = triangle};

static window weigh(const resize_filter *filter, double centre, double spread, uint32_t limit,
                    float *weights) {
    double reach = filter->radius * spread, total = 0;
    uint32_t first = (uint32_t)MAX(centre - reach + 0.5, 0);
    uint32_t count = (uint32_t)MIN(centre + reach + 0.5, limit) - first;
    for (uint32_t i = 0; i < count; i++) {
        weights[i] = (float)filter->weight((first + i + 0.5 - centre) / spread);
        total += weights[i];
    }
    for (uint32_t i = 0; i < count; i++)
        weights[i] = (float)(weights[i] / total);
    return (window){first, count, weights};
}

static axis plan_axis(uint32_t from, uint32_t to, const resize_filter *filter) {
    double scale = (double)from / to, spread = MAX(scale, 1);
    axis a = {.size = to, .max_count = (size_t)ceil(2 * filter->radius * spread) + 1};
    a.windows = xcalloc(to, sizeof *a.windows);
    a.weights = xcalloc(to * a.max_count, sizeof *a.weights);
    for (uint32_t i = 0; i < to; i++)
        a.windows[i] = weigh(filter, (i + 0.5) * scale, spread, from, a.weights + i * a.max_count);
    return a;
}

static void free_axis(axis *a) {
    free(a->windows);
    free(a->weights);
}

/* Takes four rows a pass where it can, since loading and storing `sum` is most of the work. */
VECTORISED static void blend_rows(const image *source, window w, float *restrict sum) {
    size_t size = image_row_size(source), i = 0;
    memset(sum, 0, size * sizeof *sum);
    for (; i + 4 <= w.count; i += 4) {
        const uint8_t *a = image_row(source, w.first + i), *b = a + size, *c = b + size,
                      *d = c + size;
        const float *k = w.weights + i;
        for (size_t x = 0; x < size; x++)
            sum[x] +=
                k[0] * (float)a[x] + k[1] * (float)b[x] + k[2] * (float)c[x] + k[3] * (float)d[x];
    }
    for (; i < w.count; i++) {
        const uint8_t *a = image_row(source, w.first + i);
        for (size_t x = 0; x < size; x++)
            sum[x] += w.weights[i] * (float)a[x];
    }
}

VECTORISED static void add_weighted(const float *row, float weight, size_t size,
                                    float *restrict sum) {
    for (size_t x = 0; x < size; x++)
        sum[x] += weight * row[x];
}

/* Clamps too, because a filter with negative weights overshoots. */
VECTORISED static void round_to_bytes(const float *from, size_t size, uint8_t *restrict to) {
    for (size_t x = 0; x < size; x++) {
        int32_t whole = (int32_t)(from[x] + 0.5F); // NOLINT(bugprone-incorrect-roundings)
        whole = MAX(whole, 0);
        to[x] = (uint8_t)MIN(whole, 255);
    }
}

static void stretch_grey(const axis *across, const float *from, float *restrict to) {
    for (size_t x = 0; x < across->size; x++) {
        window w = across->windows[x];
        float sum = 0;
        for (size_t i = 0; i < w.count; i++)
            sum += w.weights[i] * from[w.first + i];
        to[x] = sum;
    }
}

typedef float rgba __attribute__((vector_size(4 * sizeof(float)), aligned(sizeof(float))));

static void stretch_rgba(const axis *across, const rgba *from, rgba *restrict to) {
    for (size_t x = 0; x < across->size; x++) {
        window w = across->windows[x];
        rgba sum = {0};
        for (size_t i = 0; i < w.count; i++)
            sum += w.weights[i] * from[w.first + i];
        to[x] = sum;
    }
}

static void blend_then_stretch(resizer *r, window rows, float *to) {
    blend_rows(r->source, rows, r->line);
    if (r->source->channels == 1)
        stretch_grey(&r->across, r->line, to);
    else
        stretch_rgba(&r->across, (const rgba *)r->line, (rgba *)to);
}

static const float *stretched(resizer *r, uint32_t y) {
    stretched_row *row = &r->recent[y % r->down.max_count];
    if (row->samples && row->y == y) return row->samples;
    if (!row->samples) row->samples = xmalloc(r->row_size * sizeof *row->samples);
    row->y = y;
    blend_then_stretch(r, (window){y, 1, (const float[]){1}}, row->samples);
    return row->samples;
}

static void stretch_then_blend(resizer *r, window rows, float *to) {
    memset(to, 0, r->row_size * sizeof *to);
    for (uint32_t i = 0; i < rows.count; i++)
        add_weighted(stretched(r, rows.first + i), rows.weights[i], r->row_size, to);
}

resizer *resizer_create(const image *source, uint32_t width, uint32_t height,
                        const resize_filter *filter) {
    resizer *r = xcalloc(1, sizeof *r);
    r->source = source;
    r->across = plan_axis(source->width, width, filter);
    r->down = plan_axis(source->height, height, filter);
    r->row_size = (size_t)width * source->channels;
    r->line = xmalloc(image_row_size(source) * sizeof *r->line);
    r->sum = xmalloc(r->row_size * sizeof *r->sum);
    r->row = xmalloc(r->row_size);
    if (height > source->height) r->recent = xcalloc(r->down.max_count, sizeof *r->recent);
    return r;
}

const uint8_t *resizer_row(resizer *r, uint32_t y) {
    if (r->across.size == r->source->width && r->down.size == r->source->height)
        return image_row(r->source, y);
    if (r->recent)
        stretch_then_blend(r, r->down.windows[y], r->sum);
    else
        blend_then_stretch(r, r->down.windows[y], r->sum);
    round_to_bytes(r->sum, r->row_size, r->row);
    return r->row;
}

void resizer_destroy(resizer *r) {
    for (size_t i = 0; r->recent && i < r->down.max_count; i++)
        free(r->recent[i].samples);
    free(r->recent);
    free(r->row);
    free(r->sum);
    free(r->line);
    free_axis(&r->down);
    free_axis(&r->across);
    free(r);
}
