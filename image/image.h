/* A picture in memory. Everything in image/ is bytes in, bytes out, and safe on any thread. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Upright, eight bits a sample, rows unpadded. */
typedef struct image {
    uint32_t width, height;
    uint32_t channels; /* 1: grey, or class indices; 4: RGBA with straight alpha */
    uint8_t *pixels;
} image;

typedef struct image_size {
    uint32_t width, height;
} image_size;

/* Whole pixels, from the top left. */
typedef struct image_box {
    uint32_t x, y, width, height;
} image_box;

enum { IMAGE_MAX_SIDE = 1000000 };

bool image_check_size(uint32_t width, uint32_t height, error *err);
/* Leaves the pixels unset. Running out of memory is an error like any other. */
bool image_create(uint32_t width, uint32_t height, uint32_t channels, image *out, error *err);
/* Sets every pixel outside `keep` to zero. */
void image_clear_around(image *picture, image_box keep);
/* Accepts a zeroed image. */
void image_free(image *picture);

static inline size_t image_row_size(const image *picture) {
    return (size_t)picture->width * picture->channels;
}

static inline uint8_t *image_row(const image *picture, size_t y) {
    return picture->pixels + y * image_row_size(picture);
}

static inline uint8_t *image_pixel(const image *picture, size_t x, size_t y) {
    return image_row(picture, y) + x * picture->channels;
}

static inline size_t image_area(const image *picture) {
    return (size_t)picture->width * picture->height;
}

static inline image_size image_size_of(const image *picture) {
    return (image_size){picture->width, picture->height};
}
