/* Each axis is filtered on its own, and rounded to bytes. The order of the two is Pillow's, because
 * it shows wherever a filter overshoots. */
#include "image/resize.h"

#include <stdlib.h>

#include "image/memory.h"
#include "image/resize_axis.h"
#include "image/resize_linear.h"
#include "image/vector.h"

enum { HALF = 1 << (WEIGHT_BITS - 1) };

struct resizer {
    const image *source;
    image_size size;        /* of the part */
    linear_resizer *linear; /* if there is one, it does the work, in `row` */
    axis across, down;
    bool same_width; /* going across only crops */
    bool down_first;

    int32_t *sum;       /* as wide as the source or the result, whichever is wider */
    uint8_t *row;       /* likewise */
    image recent;       /* source row y, stretched across, is kept at y % height */
    uint32_t *recent_y; /* for each of those, y + 1 */
};

VECTORISED static void narrow(const int32_t *from, size_t count, uint8_t *restrict to) {
    for (size_t x = 0; x < count; x++) {
        int32_t whole = MAX((from[x] + HALF) >> WEIGHT_BITS, 0);
        to[x] = (uint8_t)MIN(whole, 255);
    }
}

static void stretch_grey(const axis *across, const uint8_t *from, int32_t *restrict to) {
    for (size_t x = 0; x < across->size; x++) {
        window w = across->windows[x];
        int32_t sum = 0;
        for (size_t i = 0; i < w.count; i++)
            sum += w.weights[i] * from[w.first + i];
        to[x] = sum;
    }
}

typedef int32_t block __attribute__((vector_size(WEIGHT_BLOCK * 4), aligned(4), may_alias));
typedef int32_t rgba __attribute__((vector_size(4 * 4), aligned(4), may_alias));

/* Adds up the lanes of each of the four, as a tree whose branches share their vectors. */
static ALWAYS_INLINE rgba add_lanes(const block sums[4]) {
    const block a = sums[0], b = sums[1], c = sums[2], d = sums[3];
    block ab = (block){a[0], b[0], a[1], b[1], a[4], b[4], a[5], b[5]} +
               (block){a[2], b[2], a[3], b[3], a[6], b[6], a[7], b[7]};
    block cd = (block){c[0], d[0], c[1], d[1], c[4], d[4], c[5], d[5]} +
               (block){c[2], d[2], c[3], d[3], c[6], d[6], c[7], d[7]};
    block all = (block){ab[0], ab[1], cd[0], cd[1], ab[4], ab[5], cd[4], cd[5]} +
                (block){ab[2], ab[3], cd[2], cd[3], ab[6], ab[7], cd[6], cd[7]};
    return (rgba){all[0], all[1], all[2], all[3]} + (rgba){all[4], all[5], all[6], all[7]};
}

/* Takes whole blocks of pixels while the row has them; any beyond the window weigh nothing. */
VECTORISED static void stretch_rgba(const axis *across, const uint8_t *from, size_t width,
                                    rgba *restrict to) {
    for (size_t x = 0; x < across->size; x++) {
        window w = across->windows[x];
        const uint8_t *p = from + (size_t)w.first * 4;
        block sums[4] = {0};
        size_t i = 0;
        for (; i < w.count && w.first + i + WEIGHT_BLOCK <= width; i += WEIGHT_BLOCK) {
            block pixels, weights = *(const block *)(w.weights + i);
            memcpy(&pixels, p + i * 4, sizeof pixels);
            for (int channel = 0; channel < 4; channel++)
                sums[channel] += weights * (pixels >> 8 * channel & 255);
        }
        rgba sum = add_lanes(sums);
        for (; i < w.count; i++)
            sum += w.weights[i] * (rgba){p[i * 4], p[i * 4 + 1], p[i * 4 + 2], p[i * 4 + 3]};
        to[x] = sum;
    }
}

/* `to` may be `from`. */
static void stretch(resizer *r, const uint8_t *from, uint8_t *to) {
    if (r->source->channels == 1)
        stretch_grey(&r->across, from, r->sum);
    else
        stretch_rgba(&r->across, from, r->source->width, (rgba *)r->sum);
    narrow(r->sum, (size_t)r->across.size * r->source->channels, to);
}

/* Source row `y`, as the blend takes it. */
static const uint8_t *row_to_blend(resizer *r, uint32_t y) {
    if (r->down_first) return image_row(r->source, y);
    if (r->same_width) return image_pixel(r->source, r->across.windows[0].first, y);
    uint32_t slot = y % r->recent.height;
    if (r->recent_y[slot] != y + 1)
        stretch(r, image_row(r->source, y), image_row(&r->recent, slot));
    r->recent_y[slot] = y + 1;
    return image_row(&r->recent, slot);
}

/* Two rows a pass, since loading and storing `sum` is most of the work. */
VECTORISED static void add_two(const uint8_t *a, int32_t a_weight, const uint8_t *b,
                               int32_t b_weight, size_t count, int32_t *restrict sum) {
    for (size_t x = 0; x < count; x++)
        sum[x] += a_weight * a[x] + b_weight * b[x];
}

static const uint8_t *blend(resizer *r, window w, size_t count) {
    if (w.count == 1) return row_to_blend(r, w.first);
    /* Stretching uses `sum` too, so it must all be done first. */
    for (uint32_t i = 0; i < w.count; i++)
        row_to_blend(r, w.first + i);

    memset(r->sum, 0, count * sizeof *r->sum);
    for (uint32_t i = 0; i < w.count; i += 2) {
        bool pair = i + 1 < w.count;
        add_two(row_to_blend(r, w.first + i), w.weights[i], row_to_blend(r, w.first + i + pair),
                pair ? w.weights[i + 1] : 0, count, r->sum);
    }
    narrow(r->sum, count, r->row);
    return r->row;
}

const uint8_t *resizer_row(resizer *r, uint32_t y) {
    if (r->linear) {
        linear_resizer_row(r->linear, y, r->row);
        return r->row;
    }
    window rows = r->down.windows[y];
    if (!r->down_first) return blend(r, rows, (size_t)r->across.size * r->source->channels);
    stretch(r, blend(r, rows, image_row_size(r->source)), r->row);
    return r->row;
}

static bool plan_axes(resizer *r, const resize_plan *plan) {
    region from = plan->from;
    if (region_is_empty(from)) from = (region){0, 0, r->source->width, r->source->height};
    image_size size = plan->size;
    image_box part = plan->part.width ? plan->part : (image_box){0, 0, size.width, size.height};
    double width = from.right - from.left, height = from.bottom - from.top;

    /* Every filter leaves a line of the same length as it is, and this one does so for free. */
    r->same_width = width == size.width && from.left == (uint32_t)from.left;
    bool same_height = height == size.height && from.top == (uint32_t)from.top;
    bool grows = size.width > width || size.height > height;
    axis_plan across = {plan->filter, from.left, from.right, size.width, part.x, part.width, grows};
    axis_plan down = {plan->filter, from.top, from.bottom, size.height, part.y, part.height, grows};
    r->size = (image_size){part.width, part.height};
    if (plan->filter == RESIZE_LINEAR && !(r->same_width && same_height)) {
        r->linear = linear_resizer_create(r->source, &across, &down);
        return r->linear;
    }
    if (r->same_width) across.filter = RESIZE_NEAREST;
    if (same_height) down.filter = RESIZE_NEAREST;

    /* Pillow 13's rule. It also keeps the picture between the two passes from being huge. */
    r->down_first = height - size.height > MAX(2 * (width - size.width), 0);
    return axis_create(&across, &r->across) && axis_create(&down, &r->down);
}

static bool create_rows(resizer *r, error *err) {
    size_t widest = (size_t)MAX(r->source->width, r->size.width) * r->source->channels;
    r->sum = malloc(widest * sizeof *r->sum);
    r->row = malloc(widest);
    if (!r->sum || !r->row) return memory_ran_out(err);
    if (r->linear || r->down_first || r->same_width) return true;

    uint32_t kept = (uint32_t)MIN(r->down.max_count, r->source->height);
    r->recent_y = calloc(kept, sizeof *r->recent_y);
    return r->recent_y ? image_create(r->across.size, kept, r->source->channels, &r->recent, err)
                       : memory_ran_out(err);
}

resizer *resizer_create(const image *source, const resize_plan *plan, error *err) {
    image_box part = plan->part;
    if (!(part.width ? image_check_size(part.width, part.height, err)
                     : image_check_size(plan->size.width, plan->size.height, err)))
        return NULL;
    resizer *r = xcalloc(1, sizeof *r);
    r->source = source;
    if (plan_axes(r, plan) ? create_rows(r, err) : memory_ran_out(err)) return r;
    resizer_destroy(r);
    return NULL;
}

void resizer_destroy(resizer *r) {
    if (!r) return;
    image_free(&r->recent);
    free(r->recent_y);
    free(r->row);
    free(r->sum);
    linear_resizer_destroy(r->linear);
    axis_free(&r->down);
    axis_free(&r->across);
    free(r);
}

bool resize(const image *source, const resize_plan *plan, image *out, error *err) {
    *out = (image){0};
    resizer *r = resizer_create(source, plan, err);
    bool ok = r && image_create(r->size.width, r->size.height, source->channels, out, err);
    for (uint32_t y = 0; ok && y < out->height; y++)
        memcpy(image_row(out, y), resizer_row(r, y), image_row_size(out));
    resizer_destroy(r);
    return ok;
}
