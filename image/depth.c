#include "image/depth.h"

#include <math.h>
#include <stdlib.h>

#include "image/elements.h"
#include "image/encode.h"
#include "image/memory.h"

enum { TAPS = 4, WHITE = 65535 };

/* The pixels of the map that make one of the photo, along one axis. */
typedef struct taps {
    uint32_t at[TAPS];
    float weight[TAPS];
} taps;

typedef struct painter {
    const tensor *t;
    const depth_order *order;
    image_box target;
    taps *across, *down;
    depth_range range;
} painter;

/* Keys' cubic, with a = -0.75. */
static double cubic(double x) {
    if (x < 1) return (1.25 * x - 2.25) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.75 : 0;
}

static double weigh(resize_filter filter, double offset) {
    if (filter == RESIZE_NEAREST) return offset > -0.5 && offset <= 0.5;
    return filter == RESIZE_BICUBIC ? cubic(fabs(offset)) : fmax(1 - fabs(offset), 0);
}

static taps *find_taps(const depth_order *order, double start, double end, uint32_t size,
                       error *err) {
    taps *all = memory_resize(NULL, size * sizeof *all, err);
    for (uint32_t i = 0; all && i < size; i++) {
        double centre = start + (i + 0.5) * (end - start) / size - 0.5;
        if (order->aligns_corners) centre = start + i * (end - start - 1) / MAX(size - 1, 1);
        for (int n = 0; n < TAPS; n++) {
            double at = floor(centre) - 1 + n;
            all[i].at[n] = (uint32_t)fmin(fmax(at, floor(start)), ceil(end) - 1);
            all[i].weight[n] = (float)weigh(order->filter, at - centre);
        }
    }
    return all;
}

/* Goes along a row of the photo, and blends the map's columns only as it comes to new ones. */
typedef struct cursor {
    const painter *painter;
    const taps *down, *loaded;
    double columns[TAPS];
} cursor;

static void load_columns(cursor *c, const taps *across) {
    const painter *p = c->painter;
    c->loaded = across;
    for (size_t n = 0; n < TAPS; n++) {
        c->columns[n] = 0;
        for (size_t row = 0; row < TAPS; row++) {
            size_t at = (size_t)c->down->at[row] * p->order->map.width + across->at[n];
            c->columns[n] += (double)c->down->weight[row] * element_at(p->t, at);
        }
    }
}

static inline float depth_at(cursor *c, uint32_t x) {
    const taps *across = &c->painter->across[x];
    if (!c->loaded || memcmp(c->loaded->at, across->at, sizeof across->at) != 0)
        load_columns(c, across);
    double sum = 0;
    for (size_t n = 0; n < TAPS; n++)
        sum += across->weight[n] * c->columns[n];
    return (float)sum;
}

static bool find_range(painter *p, error *err) {
    depth_range r = {INFINITY, -INFINITY};
    for (uint32_t y = 0; y < p->target.height; y++) {
        cursor c = {.painter = p, .down = &p->down[y]};
        for (uint32_t x = 0; x < p->target.width; x++) {
            float depth = depth_at(&c, x);
            if (!isfinite(depth))
                return error_set(
                    err, ERR_INVALID,
                    "its depth map holds NaN or infinity; ask for its tensors instead");
            r = (depth_range){MIN(r.least, depth), MAX(r.most, depth)};
        }
    }
    /* Stretching a flat map would show only how its weights were rounded. */
    if (r.most - r.least <= 1e-6F * fabsf(r.most)) r.least = r.most = r.least / 2 + r.most / 2;
    p->range = r;
    return true;
}

static void paint(const void *context, uint32_t y, uint8_t *row) {
    const painter *p = context;
    double least = p->range.least, span = p->range.most - least;
    memset(row, 0, 2 * (size_t)p->order->photo.width);
    if (span == 0 || y - p->target.y >= p->target.height) return;

    cursor c = {.painter = p, .down = &p->down[y - p->target.y]};
    double gain = WHITE / span;
    row += 2 * (size_t)p->target.x;
    for (uint32_t x = 0; x < p->target.width; x++, row += 2) {
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): nothing is less than the least
        uint16_t level = (uint16_t)((depth_at(&c, x) - least) * gain + 0.5);
        row[0] = (uint8_t)(level >> 8);
        row[1] = (uint8_t)level;
    }
}

bool depth_png(const tensor *t, const depth_order *order, buffer *out, depth_range *range,
               error *err) {
    if (t->type == TYPE_BYTES ||
        !elements_fit(t, (size_t)order->map.width * order->map.height, 1, 1, 0))
        return error_set(err, ERR_INVALID, "an output of %s %s holds no depth map of %ux%u",
                         datatype_name(t->type), shape_text(&t->shape).text, order->map.width,
                         order->map.height);
    region from = projection_source(&order->where, order->map);
    painter p = {.t = t, .order = order, .target = projection_target(&order->where, order->photo)};
    encode_order file = {.threads = order->threads,
                         .size = order->photo,
                         .channels = 1,
                         .is_deep = true,
                         .paint = paint,
                         .context = &p};
    p.across = find_taps(order, from.left, from.right, p.target.width, err);
    p.down = find_taps(order, from.top, from.bottom, p.target.height, err);
    bool ok = p.across && p.down && find_range(&p, err) && encode(&file, out, err);
    free(p.across);
    free(p.down);
    *range = p.range;
    return ok;
}
