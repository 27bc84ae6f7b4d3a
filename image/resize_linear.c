#include "image/resize_linear.h"

#include <math.h>
#include <stdlib.h>

#include "image/vector.h"

/* OpenCV's fixed point. A row that is stretched across keeps seven bits below the point. */
enum { ONE = 1 << 11, DROPPED_BITS = 4 };

/* The two source pixels around a centre. */
typedef struct taps {
    uint32_t at[2];
    uint16_t weights[2];
} taps;

struct linear_resizer {
    const image *source;
    axis_plan down;
    uint32_t width;
    taps *across;
    uint16_t *recent[2];  /* source row y, stretched across, is kept at y % 2 */
    uint32_t recent_y[2]; /* for each of those, y + 1 */
};

static taps taps_for(const axis_plan *p, uint32_t i) {
    double step = 1 / (p->size / (p->end - p->start));
    double first = floor(p->start), last = ceil(p->end) - 1;
    float centre = (float)(p->start + ((double)p->first + i + 0.5) * step - 0.5);
    float before = floorf(centre), beyond = centre - before;
    return (taps){
        {(uint32_t)fmin(fmax(before, first), last), (uint32_t)fmin(fmax(before + 1, first), last)},
        {(uint16_t)lrintf((1 - beyond) * ONE), (uint16_t)lrintf(beyond * ONE)}};
}

linear_resizer *linear_resizer_create(const image *source, const axis_plan *across,
                                      const axis_plan *down) {
    linear_resizer *r = xmalloc(sizeof *r);
    *r = (linear_resizer){.source = source, .down = *down, .width = across->count};
    r->across = calloc(r->width, sizeof *r->across);
    for (size_t i = 0; i < COUNT_OF(r->recent); i++)
        r->recent[i] = calloc((size_t)r->width * source->channels, sizeof(uint16_t));
    if (!r->across || !r->recent[0] || !r->recent[1]) {
        linear_resizer_destroy(r);
        return NULL;
    }
    for (uint32_t x = 0; x < r->width; x++)
        r->across[x] = taps_for(across, x);
    return r;
}

static void stretch_grey(const taps *t, size_t count, const uint8_t *from, uint16_t *restrict to) {
    for (const taps *end = t + count; t < end; t++)
        *to++ = (uint16_t)((from[t->at[0]] * t->weights[0] + from[t->at[1]] * t->weights[1]) >>
                           DROPPED_BITS);
}

/* Two channels go through each multiplication, 32 bits apart. */
static void stretch_rgba(const taps *t, size_t count, const uint8_t *from, uint16_t *restrict to) {
    const uint64_t bytes_apart = 0xff000000ff, results_apart = 0xffff0000ffff;
    for (const taps *end = t + count; t < end; t++, to += 4) {
        uint64_t red_blue = 0, green_alpha = 0;
        for (size_t i = 0; i < 2; i++) {
            uint64_t pixel = ((const uint32_t *)from)[t->at[i]];
            pixel |= pixel >> 16 << 32;
            red_blue += (pixel & bytes_apart) * t->weights[i];
            green_alpha += (pixel >> 8 & bytes_apart) * t->weights[i];
        }
        uint64_t all = (red_blue >> DROPPED_BITS & results_apart) |
                       (green_alpha >> DROPPED_BITS & results_apart) << 16;
        memcpy(to, &all, sizeof all);
    }
}

static const uint16_t *stretched_row(linear_resizer *r, uint32_t y) {
    if (r->recent_y[y % 2] != y + 1)
        (r->source->channels == 1 ? stretch_grey : stretch_rgba)(
            r->across, r->width, image_row(r->source, y), r->recent[y % 2]);
    r->recent_y[y % 2] = y + 1;
    return r->recent[y % 2];
}

VECTORISED static void blend(const uint16_t *a, uint16_t a_weight, const uint16_t *b,
                             uint16_t b_weight, size_t count, uint8_t *restrict to) {
    for (size_t x = 0; x < count; x++) {
        uint16_t quarters = (uint16_t)((a[x] * a_weight >> 16) + (b[x] * b_weight >> 16) + 2);
        to[x] = (uint8_t)(quarters >> 2);
    }
}

void linear_resizer_row(linear_resizer *r, uint32_t y, uint8_t *to) {
    taps rows = taps_for(&r->down, y);
    blend(stretched_row(r, rows.at[0]), rows.weights[0], stretched_row(r, rows.at[1]),
          rows.weights[1], (size_t)r->width * r->source->channels, to);
}

void linear_resizer_destroy(linear_resizer *r) {
    if (!r) return;
    for (size_t i = 0; i < COUNT_OF(r->recent); i++)
        free(r->recent[i]);
    free(r->across);
    free(r);
}
