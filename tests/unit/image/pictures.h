/* Sample files, made-up pictures, and ways to compare them. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "image/decode.h"
#include "unit.h"

static inline buffer read_sample(const char *name) {
    char *path = xasprintf("tests/data/images/%s", name);
    FILE *stream = fopen(path, "rb");
    free(path);
    assert_non_null(stream);
    buffer file = {0};
    file.size = fread(buffer_reserve(&file, 64 * KIB), 1, 64 * KIB, stream);
    assert_true(feof(stream));
    fclose(stream);
    return file;
}

/* Decodes a file that must be sound, and frees it. */
static inline image decode_and_free(buffer file) {
    image picture;
    uint64_t count = 0;
    error err;
    if (!image_decode(buffer_view(&file), &picture, &err)) fail_msg("%s", err.text);
    assert_true(image_count_pixels(buffer_view(&file), &count, &err));
    assert_int_equal(count, image_area(&picture));
    buffer_free(&file);
    return picture;
}

static inline image decode_sample(const char *name) {
    return decode_and_free(read_sample(name));
}

static inline void assert_refused(bytes file, error_kind kind, const char *cause) {
    image picture;
    error err;
    assert_false(image_decode(file, &picture, &err));
    assert_null(picture.pixels);
    assert_mentions(err.text, cause);
    assert_int_equal(err.kind, kind);
}

/* The same samples on every run. */
static inline image noise(uint32_t width, uint32_t height, uint32_t channels) {
    image picture;
    error err;
    assert_true(image_create(width, height, channels, &picture, &err));
    uint32_t state = width * height + channels;
    for (size_t i = 0; i < image_area(&picture) * channels; i++) {
        state = state * 1664525 + 1013904223;
        picture.pixels[i] = (uint8_t)(state >> 24);
    }
    return picture;
}

static inline uint8_t *pixel_at(const image *picture, size_t x, size_t y) {
    return image_row(picture, y) + x * picture->channels;
}

static inline void assert_same_picture(const image *a, const image *b) {
    assert_int_equal(a->width, b->width);
    assert_int_equal(a->height, b->height);
    assert_int_equal(a->channels, b->channels);
    assert_true(memcmp(a->pixels, b->pixels, image_area(a) * a->channels) == 0);
}

/* The mean distance of the colours from reference.png, over the opaque pixels. */
static inline double distance_from_reference(const image *picture) {
    image reference = decode_sample("reference.png");
    assert_int_equal(picture->width, reference.width);
    assert_int_equal(picture->height, reference.height);
    double total = 0, count = 0;
    for (size_t i = 0; i < image_area(picture) * 4; i++) {
        if (i % 4 == 3 || picture->pixels[i | 3] != 255) continue;
        total += abs(picture->pixels[i] - reference.pixels[i]);
        count++;
    }
    image_free(&reference);
    return total / count;
}
