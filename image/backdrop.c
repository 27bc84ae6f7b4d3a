#include "image/backdrop.h"

#include <stdlib.h>

#include "image/vector.h"

enum { LEVELS = 256, ENOUGH_CONTRAST = 100 };

/* By luma, how much outline there is. By area, a pale logo would outweigh dark text beside it. */
static void weigh_outlines(const image *picture, uint64_t weights[LEVELS]) {
    for (size_t y = 0; y < picture->height; y++) {
        const uint32_t *row = (const uint32_t *)image_row(picture, y);
        for (size_t x = 1; x < picture->width; x++) {
            int step = (int)(row[x] >> 24) - (int)(row[x - 1] >> 24);
            if (step != 0) weights[luma_of(row[x - (step < 0)])] += (uint64_t)abs(step);
        }
    }
}

static double visibility(const uint64_t weights[LEVELS], int shade) {
    double total = 0;
    for (int luma = 0; luma < LEVELS; luma++) {
        int contrast = abs(luma - shade);
        total += (double)weights[luma] * (MIN(contrast, ENOUGH_CONTRAST) + contrast / 100.0);
    }
    return total;
}

void backdrop_add(image *picture) {
    uint64_t weights[LEVELS] = {0};
    weigh_outlines(picture, weights);
    uint8_t shade = visibility(weights, 0) > visibility(weights, 255) ? 0 : 255;
    if (visibility(weights, 128) > visibility(weights, shade)) shade = 128;

    uint8_t *end = picture->pixels + 4 * image_area(picture);
    for (uint8_t *p = picture->pixels; p < end; p += 4) {
        if (p[3] == 255) continue;
        for (size_t c = 0; c < 3; c++)
            p[c] = MIN(multiply_bytes(p[c], p[3]) + multiply_bytes(shade, 255 - p[3]), 255);
        p[3] = 255;
    }
}

void backdrop_of_border(const image *picture, uint8_t out[3]) {
    size_t width = picture->width, height = picture->height;
    for (size_t c = 0; c < 3; c++) {
        size_t counts[LEVELS] = {0};
        for (size_t x = 0; x < width; x++) {
            counts[image_pixel(picture, x, 0)[c]]++;
            counts[image_pixel(picture, x, height - 1)[c]]++;
        }
        for (size_t y = 0; y < height; y++) {
            counts[image_pixel(picture, 0, y)[c]]++;
            counts[image_pixel(picture, width - 1, y)[c]]++;
        }
        out[c] = 0;
        for (size_t below = counts[0]; below < width + height;)
            below += counts[++out[c]];
    }
}
