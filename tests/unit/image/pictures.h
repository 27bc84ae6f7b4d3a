/* Sample files, made-up pictures, and ways to compare them. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "image/decode.h"
#include "unit.h"

/* The files in samples/ are further encodings of the scene in reference.png. */
static inline buffer read_sample(const char *name) {
    char *common = path_join("tests/data/images", name);
    char *own = path_join("tests/unit/image/samples", name);
    buffer file = {0};
    error err;
    if (!file_read(path_is_file(own) ? own : common, MIB, &file, &err)) fail_msg("%s", err.text);
    free(common);
    free(own);
    return file;
}

/* Whether this build has the optional library for a sample. */
static inline bool is_readable(const char *name) {
#ifndef HAVE_TIFF
    if (strstr(name, ".tiff")) return false;
#endif
#ifndef HAVE_HEIF
    if (strstr(name, ".heic") || strstr(name, ".avif")) return false;
#endif
    (void)name;
    return true;
}

/* Decodes a file that must be sound, and frees it. */
static inline image decode_and_free(buffer file) {
    image picture;
    uint64_t count = 0;
    error err;
    if (!image_decode(buffer_view(&file), (decode_options){0}, &picture, &err))
        fail_msg("%s", err.text);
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
    assert_false(image_decode(file, (decode_options){0}, &picture, &err));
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

#define TENSOR_OF(its_type, array)                                                                 \
    (&(tensor){its_type, {1, {COUNT_OF(array)}}, array, sizeof(array)})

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
