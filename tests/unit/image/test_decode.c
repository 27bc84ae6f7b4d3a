#include "pictures.h"

TEST(every_encoding_gives_the_scene) {
    static const struct {
        const char *name;
        double distance;
    } samples[] = {
        {"exif-1.jpg", 0.7},      {"exif-2.jpg", 0.7},
        {"exif-3.jpg", 0.7},      {"exif-4.jpg", 0.7},
        {"exif-5.jpg", 0.7},      {"exif-6.jpg", 0.7},
        {"exif-7.jpg", 0.7},      {"exif-8.jpg", 0.7},
        {"444.jpg", 0.7},         {"420.jpg", 0.9},
        {"progressive.jpg", 0.7}, {"cmyk.jpg", 0.3},
        {"wide-gamut.jpg", 1.8},  {"16bit.png", 0},
        {"interlaced.png", 0},    {"palette-trns.png", 0.2},
        {"rgba.png", 0},          {"png-named.jpg", 0},
        {"lossy.webp", 1.1},      {"lossless.webp", 0},
        {"alpha.webp", 1.1},      {"exif-6.webp", 1},
        {"wide-gamut.webp", 2},   {"animated.webp", 0},
        {"scene.bmp", 0},         {"scene.gif", 0.2},
        {"animated.gif", 0.2},    {"scene.tiff", 0},
        {"ycbcr.tiff", 2},        {"scene.avif", 2.5},
        {"turned.avif", 2.5},     {"10bit.avif", 1},
        {"display-p3.avif", 1.5}, {"premultiplied.avif", 1.5},
        {"scene.heic", 2.5},      {"turned.heic", 2},
        {"10bit-alpha.heic", 2},  {"display-p3.heic", 2.5},
        {"wide-gamut.heic", 3},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        if (!is_readable(samples[i].name)) continue;
        image picture = decode_sample(samples[i].name);
        double distance = distance_from_reference(&picture);
        if (!(distance <= samples[i].distance))
            fail_msg("%s is off by %.2f", samples[i].name, distance);
        image_free(&picture);
    }
}

TEST(grey_fills_all_three_colours) {
    image grey = decode_sample("grey.jpg"), reference = decode_sample("reference.png");
    for (size_t i = 0; i < image_area(&grey) * 4; i += 4) {
        const uint8_t *p = grey.pixels + i, *rgb = reference.pixels + i;
        assert_memory_equal(p, ((uint8_t[]){p[0], p[0], p[0], 255}), 4);
        assert_true(abs(p[0] - (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2]) / 1000) <= 4);
    }
    image_free(&grey);
    image_free(&reference);
}

static void assert_transparent_square(const char *name, size_t side) {
    if (!is_readable(name)) return;
    image picture = decode_sample(name);
    for (size_t y = 0; y < picture.height; y++)
        for (size_t x = 0; x < picture.width; x++)
            assert_int_equal(image_pixel(&picture, x, y)[3], x < side && y < side ? 0 : 255);
    image_free(&picture);
}

TEST(transparency_is_kept_and_never_made_up) {
    assert_transparent_square("rgba.png", 16);
    assert_transparent_square("palette-trns.png", 16);
    assert_transparent_square("alpha.webp", 16);
    assert_transparent_square("animated.webp", 16);
    assert_transparent_square("animated.gif", 16);
    assert_transparent_square("alpha.avif", 16);
    assert_transparent_square("10bit.avif", 16);
    assert_transparent_square("alpha.heic", 16);
    assert_transparent_square("10bit-alpha.heic", 16);
    assert_transparent_square("scene.bmp", 0);
    assert_transparent_square("scene.heic", 0);
    assert_transparent_square("1x1.png", 0);
    assert_transparent_square("cmyk.jpg", 0);
    assert_transparent_square("wide-gamut.jpg", 0);
}

TEST(a_refusal_names_its_cause) {
    static const struct {
        const char *name;
        error_kind kind;
        const char *cause;
    } samples[] = {
        {"empty.jpg", ERR_INVALID, "is empty"},
        {"truncated.jpg", ERR_INVALID, "truncated"},
        {"text.jpg", ERR_INVALID, "not an image"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        buffer file = read_sample(samples[i].name);
        assert_refused(buffer_view(&file), samples[i].kind, samples[i].cause);
        buffer_free(&file);
    }
    assert_refused(bytes_of("%PDF-1.7"), ERR_UNSUPPORTED, "send a JPEG, PNG or WebP");
    assert_refused(bytes_of("<?xml version='1.0'?>\n<svg/>"), ERR_UNSUPPORTED, "SVG");
    assert_refused(bytes_of("<?xml version='1.0'?>\n<Error/>"), ERR_INVALID, "not an image");
    assert_refused(bytes_of("BMX bikes are not bitmaps"), ERR_INVALID, "not an image");
}

TEST(pixels_are_counted_from_the_header_alone) {
    buffer file = read_sample("60000x60000.png");
    uint64_t count = 0;
    error err;
    assert_true(image_count_pixels((bytes){file.data, 24}, &count, &err));
    assert_int_equal(count, UINT64_C(3600000000));
    buffer_free(&file);
}

TEST(a_bad_checksum_is_damage) {
    buffer file = read_sample("reference.png");
    file.data[20] ^= 1;
    assert_refused(buffer_view(&file), ERR_INVALID, "PNG image is damaged");
    buffer_free(&file);
}

/* From a block of exactly that size, so that a sanitizer sees any read past the end. */
static bool decode_copy(bytes file, image *out, error *err) {
    char *copy = memcpy(xmalloc(file.size), file.data, file.size);
    uint64_t count;
    *out = (image){0};
    bool ok = image_count_pixels((bytes){copy, file.size}, &count, err) &&
              (count > MIB ? error_set(err, ERR_TOO_LARGE, "too many pixels")
                           : image_decode((bytes){copy, file.size}, (decode_options){0}, out, err));
    free(copy);
    return ok;
}

static const char *const broken_in_every_way[] = {
    "exif-6.jpg", "progressive.jpg", "cmyk.jpg",    "wide-gamut.jpg", "palette-trns.png",
    "rgba.png",   "alpha.webp",      "exif-6.webp", "animated.webp",
};

static const char *const for_the_child[] = {"scene.bmp", "scene.gif", "scene.tiff", "scene.avif",
                                            "scene.heic"};

static void check_prefixes(const char *name, size_t count) {
    enum { LONGEST_MAGIC = 18 };
    buffer file = read_sample(name);
    image whole = decode_sample(name), picture;
    for (size_t size = 1; size < file.size; size += MAX(file.size / count, 1)) {
        error err;
        if (decode_copy((bytes){file.data, size}, &picture, &err))
            assert_same_picture(&picture, &whole);
        else if (size >= LONGEST_MAGIC)
            assert_mentions(err.text, "truncated");
        image_free(&picture);
    }
    image_free(&whole);
    buffer_free(&file);
}

TEST(a_prefix_is_truncated_or_the_whole_picture) {
    for (size_t i = 0; i < COUNT_OF(broken_in_every_way); i++)
        check_prefixes(broken_in_every_way[i], SIZE_MAX);
    for (size_t i = 0; i < COUNT_OF(for_the_child); i++)
        if (is_readable(for_the_child[i])) check_prefixes(for_the_child[i], 12);
}

TEST(no_changed_byte_does_harm) {
    for (size_t i = 0; i < COUNT_OF(broken_in_every_way); i++) {
        buffer file = read_sample(broken_in_every_way[i]);
        for (size_t at = 0; at < MIN(file.size, 800); at++) {
            image picture;
            error err = {0};
            file.data[at] ^= '\xa5';
            if (!decode_copy(buffer_view(&file), &picture, &err))
                assert_true(err.kind && *err.text);
            file.data[at] ^= '\xa5';
            image_free(&picture);
        }
        buffer_free(&file);
    }
}

TEST(only_the_rarer_formats_need_a_child) {
    for (size_t i = 0; i < COUNT_OF(for_the_child) + COUNT_OF(broken_in_every_way); i++) {
        bool rare = i < COUNT_OF(for_the_child);
        buffer file =
            read_sample(rare ? for_the_child[i] : broken_in_every_way[i - COUNT_OF(for_the_child)]);
        assert_int_equal(image_needs_child(buffer_view(&file)), rare);
        assert_true(image_decode_bytes_per_pixel(buffer_view(&file)) >= 4);
        buffer_free(&file);
    }
    assert_false(image_needs_child(bytes_of("")));
}

TEST(a_missing_library_is_named) {
    for (size_t i = 0; i < COUNT_OF(for_the_child); i++) {
        if (is_readable(for_the_child[i])) continue;
        buffer file = read_sample(for_the_child[i]);
        assert_refused(buffer_view(&file), ERR_UNSUPPORTED,
                       strstr(for_the_child[i], ".tiff") ? "TIFF format; install libtiff-dev"
                                                         : "install libheif-dev");
        buffer_free(&file);
    }
}

TEST(a_child_counts_from_the_header_and_keeps_to_the_count) {
    buffer file = read_sample("scene.bmp");
    uint64_t count = 0;
    error err;
    assert_true(image_count_pixels((bytes){file.data, 54}, &count, &err));
    assert_int_equal(count, 96 * 64);

    image picture;
    assert_false(
        image_decode(buffer_view(&file), (decode_options){.pixels = count - 1}, &picture, &err));
    assert_mentions(err.text, "larger than its header says");
    buffer_free(&file);
}

TEST(a_bmp_that_wraps_a_jpeg_is_named) {
    buffer file = read_sample("scene.bmp");
    file.data[30] = 4;
    assert_refused(buffer_view(&file), ERR_UNSUPPORTED, "BMP of 24 bits with compression 4");
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_the_scene),
        cmocka_unit_test(grey_fills_all_three_colours),
        cmocka_unit_test(transparency_is_kept_and_never_made_up),
        cmocka_unit_test(a_refusal_names_its_cause),
        cmocka_unit_test(pixels_are_counted_from_the_header_alone),
        cmocka_unit_test(a_bad_checksum_is_damage),
        cmocka_unit_test(a_prefix_is_truncated_or_the_whole_picture),
        cmocka_unit_test(no_changed_byte_does_harm),
        cmocka_unit_test(only_the_rarer_formats_need_a_child),
        cmocka_unit_test(a_missing_library_is_named),
        cmocka_unit_test(a_child_counts_from_the_header_and_keeps_to_the_count),
        cmocka_unit_test(a_bmp_that_wraps_a_jpeg_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
