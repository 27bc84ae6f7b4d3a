#include <math.h>

#include "image/resize.h"
#include "pictures.h"

static void assert_resizes_to(image source, image expected) {
    resizer *r = resizer_create(&source, expected.width, expected.height, &resize_bilinear);
    for (uint32_t y = 0; y < expected.height; y++)
        assert_memory_equal(resizer_row(r, y), image_row(&expected, y), image_row_size(&expected));
    resizer_destroy(r);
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
            sum += share * pixel_at(source, i, j)[at % size->channels];
            total += share;
        }
    }
    return sum / total;
}

static void assert_as_defined(const image *source, image size) {
    resizer *r = resizer_create(source, size.width, size.height, &resize_bilinear);
    for (uint32_t step = 0; step < size.height; step++) {
        uint32_t y = step * 11 % size.height; /* out of order, to upset what is kept of old rows */
        const uint8_t *row = resizer_row(r, y);
        for (uint32_t at = 0; at < image_row_size(&size); at++)
            assert_true(fabs(row[at] - defined_sample(source, &size, at, y)) < 0.501);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_lines_come_out_as_in_pillow),
        cmocka_unit_test(a_flat_picture_stays_flat_at_any_ratio),
        cmocka_unit_test(every_mix_of_growing_and_shrinking_is_as_defined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
