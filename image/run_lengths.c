#include "image/run_lengths.h"

#include <math.h>

typedef struct encoder {
    run_taker *take;
    void *context;
    uint64_t start; /* of the run that is open */
    uint64_t end;   /* of the last stretch inside the mask; 0 before the first */
} encoder;

/* Where pixels lie on one axis of the grid: the centre of pixel p is at first + p * step. */
typedef struct axis {
    double first, step;
    uint32_t from, to; /* the pixels that may be in the mask */
} axis;

/* Stretches come in order, and are joined where they touch. */
static bool add_stretch(encoder *e, uint64_t from, uint64_t to) {
    if (from >= to) return true;
    bool is_first = e->end == 0;
    if (is_first || from > e->end) {
        if ((!is_first && !e->take(e->context, e->end - e->start)) ||
            !e->take(e->context, from - e->end))
            return false;
        e->start = from;
    }
    e->end = to;
    return true;
}

static axis axis_of(double start, double end, uint32_t cells, uint32_t from, uint32_t length) {
    double step = cells / (end - start);
    return (axis){(0.5 - start) * step - 0.5, step, from, from + length};
}

/* The first pixel that lies at `place` or past it. */
static uint32_t pixel_at(const axis *a, double place) {
    return (uint32_t)fmin(fmax(ceil((place - a->first) / a->step), a->from), a->to);
}

/* Leaves out the pixels that lie beyond cells `low` and `high`'s neighbours. */
static void narrow(axis *a, uint32_t low, uint32_t high, uint32_t cells) {
    uint32_t from = low > 0 ? pixel_at(a, low - 1.0) : a->from;
    if (high + 1 < cells) a->to = pixel_at(a, high + 1.0);
    a->from = from;
}

/* False if no value is above 0. */
static bool find_bounds(const level_grid *g, image_box *out) {
    uint32_t left = UINT32_MAX, top = UINT32_MAX, right = 0, bottom = 0;
    const float *value = g->values;
    for (uint32_t y = 0; y < g->size.height; y++)
        for (uint32_t x = 0; x < g->size.width; x++) {
            if (!(*value++ > 0)) continue;
            left = MIN(left, x);
            right = MAX(right, x);
            top = MIN(top, y);
            bottom = y;
        }
    *out = (image_box){left, top, right - left + 1, bottom - top + 1};
    return left != UINT32_MAX;
}

/* Down a column the value is linear between the grid's rows, so its zeros can be solved for. */
static bool add_column(encoder *e, const level_grid *g, image_box bounds, double across,
                       const axis *down, uint64_t first_pixel) {
    across = fmin(fmax(across, 0), g->size.width - 1);
    size_t left = (size_t)across, right = MIN(left + 1, g->size.width - 1);
    double share = across - (double)left, above = 0;
    uint32_t first = bounds.y - (bounds.y > 0), start = down->from;
    uint32_t end = MIN(bounds.y + bounds.height + 1, g->size.height);

    for (uint32_t y = first; y < end; y++) {
        const float *row = g->values + (size_t)y * g->size.width;
        double value = row[left] + share * (row[right] - row[left]);
        if (y > first && (value > 0) != (above > 0)) {
            double zero = y - value / (value - above);
            /* A pixel that lies on the zero is outside. */
            uint32_t edge = MAX(pixel_at(down, value > 0 ? zero + 1e-9 : zero), start);
            if (above > 0 && !add_stretch(e, first_pixel + start, first_pixel + edge)) return false;
            start = edge;
        }
        above = value;
    }
    return !(above > 0) || add_stretch(e, first_pixel + start, first_pixel + down->to);
}

bool run_lengths_of(const level_grid *g, image_size photo, run_taker *take, void *context) {
    encoder e = {.take = take, .context = context};
    image_box bounds;
    if (!region_is_empty(g->covers) && find_bounds(g, &bounds)) {
        axis across =
            axis_of(g->covers.left, g->covers.right, g->size.width, g->within.x, g->within.width);
        axis down =
            axis_of(g->covers.top, g->covers.bottom, g->size.height, g->within.y, g->within.height);
        narrow(&across, bounds.x, bounds.x + bounds.width - 1, g->size.width);
        for (uint32_t x = across.from; x < across.to; x++)
            if (!add_column(&e, g, bounds, across.first + x * across.step, &down,
                            (uint64_t)x * photo.height))
                return false;
    }
    uint64_t rest = (uint64_t)photo.width * photo.height - e.end;
    return (e.end == 0 || take(context, e.end - e.start)) && (rest == 0 || take(context, rest));
}
