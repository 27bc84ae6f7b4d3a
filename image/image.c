#include "image/image.h"

#include <stdlib.h>

#include "image/memory.h"

bool image_check_size(uint32_t width, uint32_t height, error *err) {
    if (width == 0 || height == 0)
        return error_set(err, ERR_INVALID, "an image of %ux%u has no pixels", width, height);
    if (width > IMAGE_MAX_SIDE || height > IMAGE_MAX_SIDE)
        return error_set(err, ERR_TOO_LARGE, "the image is %ux%u; the limit is %d pixels a side",
                         width, height, IMAGE_MAX_SIDE);
    return true;
}

bool image_create(uint32_t width, uint32_t height, uint32_t channels, image *out, error *err) {
    if (!image_check_size(width, height, err)) return false;
    uint8_t *pixels = memory_resize(NULL, (size_t)width * height * channels, err);
    if (!pixels) return false;
    *out = (image){width, height, channels, pixels};
    return true;
}

void image_clear_around(image *picture, image_box keep) {
    uint8_t *from = picture->pixels;
    for (size_t y = keep.y; y < keep.y + keep.height; y++) {
        memset(from, 0, (size_t)(image_pixel(picture, keep.x, y) - from));
        from = image_pixel(picture, keep.x + keep.width, y);
    }
    memset(from, 0, (size_t)(image_row(picture, picture->height) - from));
}

void image_free(image *picture) {
    free(picture->pixels);
    *picture = (image){0};
}
