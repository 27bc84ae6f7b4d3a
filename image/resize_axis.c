/* The arithmetic follows Pillow's and OpenCV's definitions to the last rounding, because models
 * were trained on what those give. */
#include "image/resize_axis.h"

#include <math.h>
#include <stdlib.h>

static double triangle(double x) {
    return fmax(1 - fabs(x), 0);
}

/* Keys' cubic, with a = -0.5. */
static double cubic(double x) {
    x = fabs(x);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

static double sinc(double x) {
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

static double lanczos(double x) {
    return fabs(x) < 3 ? sinc(x) * sinc(x / 3) : 0;
}

static double box(double x) {
    return x > -0.5 && x <= 0.5;
}

static double hamming(double x) {
    return fabs(x) < 1 ? sinc(x) * (0.54F + 0.46F * cos(x * M_PI)) : 0;
}

static const struct kernel {
    double radius;
    double (*weight)(double offset);
} kernels[] = {
    [RESIZE_BILINEAR] = {1, triangle}, [RESIZE_BICUBIC] = {2, cubic},
    [RESIZE_LANCZOS] = {3, lanczos},   [RESIZE_AREA] = {1, NULL},
    [RESIZE_NEAREST] = {0, NULL},      [RESIZE_BOX] = {0.5, box},
    [RESIZE_HAMMING] = {1, hamming},
};

static double scale_of(const axis_plan *p) {
    return (p->end - p->start) / p->size;
}

/* The pixels from `from` up to `to`, as far as they touch the span, and at least one. */
static window clip(const axis_plan *p, double from, double to) {
    double first = fmin(fmax(floor(from), floor(p->start)), ceil(p->end) - 1);
    double count = fmax(fmin(floor(to), ceil(p->end)) - first, 1);
    return (window){(uint32_t)first, (uint32_t)count, NULL};
}

static window weigh_by_kernel(const axis_plan *p, double at, double *weights) {
    const struct kernel *k = &kernels[p->filter];
    double centre = p->start + (at + 0.5) * scale_of(p), spread = fmax(scale_of(p), 1);
    window w = clip(p, centre - k->radius * spread + 0.5, centre + k->radius * spread + 0.5);
    for (uint32_t i = 0; i < w.count; i++)
        weights[i] = k->weight((w.first + i - centre + 0.5) * (1 / spread));
    return w;
}

static window weigh_by_area(const axis_plan *p, double at, double *weights) {
    double from = p->start + at * scale_of(p), to = from + scale_of(p);
    window w = clip(p, from, ceil(to));
    for (uint32_t i = 0; i < w.count; i++)
        weights[i] = fmin(to, w.first + i + 1) - fmax(from, w.first + i);
    return w;
}

/* Once either axis grows, OpenCV's areas take in no more than two pixels. */
static window weigh_two_by_area(const axis_plan *p, double at, double *weights) {
    double growth = p->size / (p->end - p->start), from = p->start + at * (1 / growth);
    float beyond = (float)(at + 1 - (floor(from) + 1 - p->start) * growth);
    weights[1] = beyond > 0 ? beyond - floorf(beyond) : 0;
    weights[0] = 1 - weights[1];
    return clip(p, from, from + 2);
}

static window weigh(const axis_plan *p, double at, double *weights) {
    if (p->filter != RESIZE_AREA) return weigh_by_kernel(p, at, weights);
    return p->either_grows ? weigh_two_by_area(p, at, weights) : weigh_by_area(p, at, weights);
}

static void normalise(const double *weights, size_t count, int32_t *out) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    for (size_t i = 0; i < count; i++)
        out[i] = (int32_t)lround((count == 1 ? 1 : weights[i] / total) * (1 << WEIGHT_BITS));
}

static size_t weights_apart(const axis *a) {
    return (a->max_count + WEIGHT_BLOCK - 1) / WEIGHT_BLOCK * WEIGHT_BLOCK;
}

static bool fill_weighted(const axis_plan *p, axis *a) {
    double *exact = calloc(a->max_count, sizeof *exact);
    if (!exact) return false;
    for (uint32_t i = 0; i < a->size; i++) {
        window w = weigh(p, (double)p->first + i, exact);
        int32_t *weights = a->weights + i * weights_apart(a);
        normalise(exact, w.count, weights);
        a->windows[i] = (window){w.first, w.count, weights};
    }
    free(exact);
    return true;
}

/* Adding up steps, as Pillow does, decides a centre that falls between two pixels its way. */
static void fill_nearest(const axis_plan *p, axis *a) {
    double step = scale_of(p), centre = p->start + step * 0.5;
    uint32_t walked = MIN(p->first, IMAGE_MAX_SIDE);
    for (uint32_t i = 0; i < walked; i++)
        centre += step;
    centre += step * (p->first - walked);

    a->weights[0] = 1 << WEIGHT_BITS;
    for (uint32_t i = 0; i < a->size; i++) {
        a->windows[i] = (window){clip(p, centre, centre + 1).first, 1, a->weights};
        centre += step;
    }
}

bool axis_create(const axis_plan *plan, axis *out) {
    double reach = kernels[plan->filter].radius * fmax(scale_of(plan), 1);
    *out = (axis){.size = plan->count, .max_count = (size_t)ceil(2 * reach) + 1};
    out->windows = calloc(out->size, sizeof *out->windows);
    out->weights = calloc(out->size * weights_apart(out), sizeof *out->weights);
    if (!out->windows || !out->weights) return false;
    if (plan->filter != RESIZE_NEAREST) return fill_weighted(plan, out);
    fill_nearest(plan, out);
    return true;
}

void axis_free(axis *a) {
    free(a->windows);
    free(a->weights);
}
