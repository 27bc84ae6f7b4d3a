/* An opening with a cross of five pixels, a Gaussian blur, and a threshold. */
#include <math.h>
#include <stdlib.h>

#include "image/mask.h"
#include "image/memory.h"
#include "image/vector.h"

enum { SIGMA = 2, RADIUS = 4 * SIGMA, TAPS = 2 * RADIUS + 1, THRESHOLD = 127 };

static inline uint8_t darker(uint8_t a, uint8_t b) {
    return MIN(a, b);
}

/* With `flip` at 255 it erodes the negative, which is to dilate. */
VECTORISED static void erode_row(const uint8_t *above, const uint8_t *row, const uint8_t *below,
                                 size_t width, uint8_t flip, uint8_t *restrict to) {
    for (size_t x = 0; x < width; x++)
        to[x] = darker(darker(above[x] ^ flip, below[x] ^ flip), row[x] ^ flip);
    for (size_t x = 1; x < width; x++)
        to[x] = darker(to[x], row[x - 1] ^ flip);
    for (size_t x = 0; x + 1 < width; x++)
        to[x] = darker(to[x], row[x + 1] ^ flip) ^ flip;
    to[width - 1] ^= flip;
}

static void erode(const image *from, uint8_t flip, image *to) {
    for (size_t y = 0; y < from->height; y++)
        erode_row(image_row(from, MAX(y, 1) - 1), image_row(from, y),
                  image_row(from, MIN(y + 1, from->height - 1)), from->width, flip,
                  image_row(to, y));
}

VECTORISED static void add_pair(const uint8_t *a, const uint8_t *b, float weight, size_t width,
                                float *restrict sum) {
    for (size_t x = 0; x < width; x++)
        sum[x] += weight * (float)(a[x] + b[x]);
}

VECTORISED static void blur_across(const float *padded, const float *weights, size_t width,
                                   uint8_t *restrict to) {
    for (size_t x = 0; x < width; x++) {
        float sum = 0;
        for (size_t i = 0; i <= RADIUS; i++)
            sum += weights[i] * (padded[x + RADIUS - i] + padded[x + RADIUS + i]);
        to[x] = sum < THRESHOLD ? 0 : 255;
    }
}

static bool blur_and_binarise(const image *from, image *to, error *err) {
    /* By distance. The middle pixel is taken as a pair like the rest, so it has half its weight. */
    float weights[RADIUS + 1], total = 0;
    for (int i = 0; i <= RADIUS; i++) {
        weights[i] = i == 0 ? 0.5F : expf((float)(i * i) / (-2 * SIGMA * SIGMA));
        total += 2 * weights[i];
    }
    for (int i = 0; i <= RADIUS; i++)
        weights[i] /= total;

    int64_t width = from->width, height = from->height;
    float *padded = memory_resize(NULL, (from->width + TAPS) * sizeof *padded, err);
    if (!padded) return false;
    float *line = padded + RADIUS;
    for (int64_t y = 0; y < height; y++) {
        memset(line, 0, from->width * sizeof *line);
        for (int i = 0; i <= RADIUS; i++)
            add_pair(image_row(from, mirrored_index(y - i, height)),
                     image_row(from, mirrored_index(y + i, height)), weights[i], from->width, line);
        for (int i = 0; i < RADIUS; i++) {
            line[-1 - i] = line[mirrored_index(-1 - i, width)];
            line[width + i] = line[mirrored_index(width + i, width)];
        }
        blur_across(padded, weights, from->width, image_row(to, (size_t)y));
    }
    free(padded);
    return true;
}

bool mask_clean(image *alpha, error *err) {
    image other;
    if (!image_create(alpha->width, alpha->height, 1, &other, err)) return false;
    erode(alpha, 0, &other);
    erode(&other, 255, alpha);
    bool ok = blur_and_binarise(alpha, &other, err);
    image_free(alpha);
    *alpha = other;
    return ok;
}
