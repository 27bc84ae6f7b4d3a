#include <math.h>

#include "image/resize.h"
#include "pictures.h"

static void assert_resizes_to(image source, image expected) {
    image result;
    assert_true(
        resize(&source, &(resize_plan){.size = image_size_of(&expected)}, &result, &(error){0}));
    assert_same_picture(&result, &expected);
    image_free(&result);
}

TEST(known_lines_come_out_as_in_pillow) {
    uint8_t two[] = {0, 100}, grown[] = {0, 25, 75, 100};
    uint8_t four[] = {0, 70, 140, 210}, shrunk[] = {50, 160};
    assert_resizes_to((image){2, 1, 1, two}, (image){4, 1, 1, grown});
    assert_resizes_to((image){1, 2, 1, two}, (image){1, 4, 1, grown});
    assert_resizes_to((image){4, 1, 1, four}, (image){2, 1, 1, shrunk});
    assert_resizes_to((image){1, 4, 1, four}, (image){1, 2, 1, shrunk});
}

TEST(a_flat_picture_stays_flat_at_any_ratio) {
    image large = noise(3001, 703, 1), small = noise(3, 2, 1);
    memset(large.pixels, 255, image_area(&large));
    memset(small.pixels, 255, image_area(&small));
    assert_resizes_to(large, small);
    assert_resizes_to(small, large);
    image_free(&large);
    image_free(&small);
}

static double weight(uint32_t from, uint32_t from_size, uint32_t to, uint32_t to_size) {
    double scale = (double)from_size / to_size;
    return fmax(0, 1 - fabs(from + 0.5 - (to + 0.5) * scale) / fmax(scale, 1));
}

/* One sample of the result, straight from the definition. */
static double defined_sample(const image *source, const image *size, uint32_t at, uint32_t y) {
    double sum = 0, total = 0;
    for (uint32_t j = 0; j < source->height; j++) {
        double down = weight(j, source->height, y, size->height);
        for (uint32_t i = 0; down > 0 && i < source->width; i++) {
            double share = down * weight(i, source->width, at / size->channels, size->width);
            sum += share * image_pixel(source, i, j)[at % size->channels];
            total += share;
        }
    }
    return sum / total;
}

static void assert_as_defined(const image *source, image size) {
    resizer *r = resizer_create(source, &(resize_plan){.size = image_size_of(&size)}, &(error){0});
    for (uint32_t step = 0; step < size.height; step++) {
        uint32_t y = step * 11 % size.height; /* out of order, to upset what is kept of old rows */
        const uint8_t *row = resizer_row(r, y);
        for (uint32_t at = 0; at < image_row_size(&size); at++)
            assert_true(fabs(row[at] - defined_sample(source, &size, at, y)) < 1.001);
    }
    resizer_destroy(r);
}

TEST(every_mix_of_growing_and_shrinking_is_as_defined) {
    static const uint32_t sides[] = {1, 2, 7, 20, 41};
    const size_t n = COUNT_OF(sides);
    for (uint32_t channels = 1; channels <= 4; channels += 3) {
        for (size_t from = 0; from < n * n; from++) {
            image source = noise(sides[from % n], sides[from / n], channels);
            for (size_t to = 0; to < n * n; to++)
                assert_as_defined(&source, (image){sides[to % n], sides[to / n], channels, NULL});
            image_free(&source);
        }
    }
}

TEST(every_filter_gives_the_bytes_that_pillow_gives) {
    static const image_size sizes[] = {{10, 7}, {100, 64}, {50, 9}};
    static const struct {
        resize_filter filter;
        uint32_t hashes[COUNT_OF(sizes)]; /* of Pillow 13's results */
    } cases[] = {
        {RESIZE_BILINEAR, {0xc7f1b22, 0x8b5f6c6d, 0x9f8635ed}},
        {RESIZE_BICUBIC, {0xa1bb5d36, 0x6439fada, 0x75f47993}},
        {RESIZE_LANCZOS, {0x4def796b, 0x3507655e, 0xc87a21e}},
        {RESIZE_NEAREST, {0xd6cbf249, 0x4d8a6577, 0x8eb31232}},
    };
    image source = noise(45, 31, 4), result;
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        for (size_t s = 0; s < COUNT_OF(sizes); s++) {
            assert_true(resize(&source, &(resize_plan){cases[c].filter, .size = sizes[s]}, &result,
                               &(error){0}));
            uint32_t hash = 0;
            for (size_t i = 0; i < image_area(&result) * 4; i++)
                hash = hash * 31 + result.pixels[i];
            assert_int_equal(hash, cases[c].hashes[s]);
            image_free(&result);
        }
    }
    image_free(&source);
}

static void assert_by_area(image_size size, const uint8_t *expected) {
    image source = noise(7, 5, 1), result;
    assert_true(resize(&source, &(resize_plan){RESIZE_AREA, .size = size}, &result, &(error){0}));
    for (size_t i = 0; i < image_area(&result); i++)
        assert_true(abs(result.pixels[i] - expected[i]) <= 1);
    image_free(&result);
    image_free(&source);
}

TEST(areas_are_within_one_of_opencv) {
    assert_by_area((image_size){3, 2}, (uint8_t[]){127, 85, 135, 133, 106, 82});
    assert_by_area((image_size){9, 2}, (uint8_t[]){121, 164, 167, 129, 20, 87, 142, 156, 111, 175,
                                                   138, 148, 168, 93, 48, 100, 121, 67});
}

TEST(a_part_is_a_crop_of_the_whole) {
    image source = noise(45, 31, 4), whole, part;
    for (resize_filter filter = RESIZE_BILINEAR; filter <= RESIZE_NEAREST; filter++) {
        for (uint32_t width = 20; width <= 70; width += 25) {
            resize_plan plan = {filter, .size = {width, 24}};
            assert_true(resize(&source, &plan, &whole, &(error){0}));
            plan.part = (image_box){7, 5, 11, 13};
            assert_true(resize(&source, &plan, &part, &(error){0}));
            for (size_t y = 0; y < part.height; y++)
                assert_memory_equal(image_row(&part, y), image_pixel(&whole, 7, 5 + y),
                                    image_row_size(&part));
            image_free(&whole);
            image_free(&part);
        }
    }
    image_free(&source);
}

TEST(nothing_outside_the_source_region_leaks_in) {
    image source = {6, 1, 1, (uint8_t[]){255, 255, 9, 9, 9, 255}}, result;
    for (resize_filter filter = RESIZE_BILINEAR; filter <= RESIZE_NEAREST; filter++) {
        assert_true(resize(&source, &(resize_plan){filter, {2.25, 0, 5, 1}, .size = {4, 1}},
                           &result, &(error){0}));
        assert_memory_equal(result.pixels, ((uint8_t[]){9, 9, 9, 9}), 4);
        image_free(&result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_lines_come_out_as_in_pillow),
        cmocka_unit_test(a_flat_picture_stays_flat_at_any_ratio),
        cmocka_unit_test(every_mix_of_growing_and_shrinking_is_as_defined),
        cmocka_unit_test(every_filter_gives_the_bytes_that_pillow_gives),
        cmocka_unit_test(areas_are_within_one_of_opencv),
        cmocka_unit_test(a_part_is_a_crop_of_the_whole),
        cmocka_unit_test(nothing_outside_the_source_region_leaks_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
