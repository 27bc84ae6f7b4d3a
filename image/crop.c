#include "image/crop.h"

/* Beyond this, a pixel of the result is so large that a few of the picture's stand for the rest. */
enum { MOST_TAPS = 8 };

typedef float colour __attribute__((vector_size(16)));

typedef struct source {
    const image *picture;
    colour outside;
} source;

static inline colour colour_at(const source *s, int64_t x, int64_t y) {
    if ((uint64_t)x >= s->picture->width || (uint64_t)y >= s->picture->height) return s->outside;
    const uint8_t *p = image_row(s->picture, y) + 4 * x;
    return (colour){p[0], p[1], p[2], p[3]};
}

/* Between the four pixels whose middles are nearest. */
static inline colour interpolate(const source *s, double at_x, double at_y) {
    /* Truncating is quicker than floor(), and the same for what is positive. */
    enum { SHIFT = 1 << 24 };
    int64_t x = (int64_t)(at_x - 0.5 + SHIFT) - SHIFT, y = (int64_t)(at_y - 0.5 + SHIFT) - SHIFT;
    float right = (float)(at_x - 0.5 - (double)x), down = (float)(at_y - 0.5 - (double)y);
    colour upper = colour_at(s, x, y), lower = colour_at(s, x, y + 1);
    upper += (colour_at(s, x + 1, y) - upper) * right;
    lower += (colour_at(s, x + 1, y + 1) - lower) * right;
    return upper + (lower - upper) * down;
}

/* One tap for each pixel of the result would step over thin strokes when it shrinks. */
static uint32_t taps_for(double side, uint32_t pixels) {
    return (uint32_t)fmin(fmax(round(side / pixels), 1), MOST_TAPS);
}

void crop_sample(const image *picture, rectangle part, const uint8_t outside[3], image *out) {
    source s = {picture, {outside[0], outside[1], outside[2], 255}};
    uint32_t across = taps_for(part.width, out->width), down = taps_for(part.height, out->height);
    point corners[4];
    rectangle_corners(part, corners);
    point right = point_turn((point){part.width / out->width / across, 0}, part.angle);
    point below = point_turn((point){0, part.height / out->height / down}, part.angle);
    float share = 1.0F / (float)(across * down);

    uint8_t *to = out->pixels;
    for (uint32_t y = 0; y < out->height; y++)
        for (uint32_t x = 0; x < out->width; x++, to += 4) {
            colour total = {0};
            for (uint32_t row = y * down; row < (y + 1) * down; row++)
                for (uint32_t column = x * across; column < (x + 1) * across; column++)
                    total += interpolate(
                        &s, corners->x + (column + 0.5) * right.x + (row + 0.5) * below.x,
                        corners->y + (column + 0.5) * right.y + (row + 0.5) * below.y);
            total = total * share + 0.5F;
            memcpy(to, (uint8_t[]){(uint8_t)total[0], (uint8_t)total[1], (uint8_t)total[2], 255},
                   4);
        }
}
