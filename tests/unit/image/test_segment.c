#include <math.h>

#include "image/segment.h"
#include "pictures.h"

enum { WIDTH = 7, HEIGHT = 5, CLASSES = 40, AREA = WIDTH * HEIGHT };

static double share(size_t from, size_t from_size, size_t to, size_t to_size) {
    double at = ((double)to + 0.5) * (double)from_size / (double)to_size - 0.5;
    return fmax(0, 1 - fabs(fmin(fmax(at, 0), (double)from_size - 1) - (double)from));
}

static void assert_best_everywhere(const image *scores, segment_format f, image_size photo) {
    tensor t = {TYPE_UINT8, .data = scores->pixels, .size = image_area(scores)};
    image result;
    assert_true(segment_scores(&t, &f, photo, &result, &(error){0}));
    for (size_t at = 0; at < image_area(&result); at++) {
        double mixed[CLASSES] = {0};
        for (size_t i = 0; i < AREA; i++) {
            double weight = share(i % WIDTH, WIDTH, at % photo.width, photo.width) *
                            share(i / WIDTH, HEIGHT, at / photo.width, photo.height);
            for (size_t c = 0; weight > 0 && c < CLASSES; c++)
                mixed[c] += weight * scores->pixels[i * f.stride + c * f.class_stride];
        }
        for (size_t c = 0; c < CLASSES; c++)
            assert_true(mixed[result.pixels[at]] > mixed[c] - 1e-3);
    }
    image_free(&result);
}

TEST(each_pixel_has_the_best_interpolated_score) {
    static const image_size sizes[] = {{1, 1}, {3, 2}, {WIDTH, HEIGHT}, {53, 31}, {600, 4}};
    image scores = noise(AREA, CLASSES, 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_best_everywhere(
            &scores,
            (segment_format){WIDTH, HEIGHT, .stride = 1, .classes = CLASSES, .class_stride = AREA},
            sizes[i]);
        assert_best_everywhere(&scores,
                               (segment_format){WIDTH, HEIGHT, .stride = CLASSES,
                                                .classes = CLASSES, .class_stride = 1},
                               sizes[i]);
    }
    image_free(&scores);
}

static void assert_row(image classes, const char *expected) {
    assert_int_equal(image_area(&classes), strlen(expected));
    for (size_t i = 0; expected[i]; i++)
        assert_int_equal(classes.pixels[i], expected[i] - '0');
    image_free(&classes);
}

TEST(a_class_can_win_between_corners_where_it_does_not) {
    const float scores[] = {10, 6, 0, NAN, 0, 6, 10, -INFINITY};
    segment_format format = {2, 1, .stride = 4, .classes = 4, .class_stride = 1};
    image result;
    assert_true(segment_scores(TENSOR_OF(TYPE_FP32, scores), &format, (image_size){6, 1}, &result,
                               &(error){0}));
    assert_row(result, "000222");
    assert_true(segment_scores(TENSOR_OF(TYPE_FP32, scores), &format, (image_size){5, 1}, &result,
                               &(error){0}));
    assert_row(result, "00122");
}

TEST(scores_and_indices_are_placed_back) {
    const float scores[] = {0, 1, 0, 0, 0, 1, 9, 0, 0};
    const int64_t indices[] = {1, 2, 7};
    segment_format format = {3,
                             1,
                             .stride = 3,
                             .classes = 3,
                             .class_stride = 1,
                             .where = placement_undo((placement){3, 1, -1, 0}, (image_size){3, 1})};
    image result;
    assert_true(segment_scores(TENSOR_OF(TYPE_FP32, scores), &format, (image_size){6, 1}, &result,
                               &(error){0}));
    assert_row(result, "001122");
    format.stride = 1;
    assert_true(segment_indices(TENSOR_OF(TYPE_INT64, indices), &format, (image_size){6, 1},
                                &result, &(error){0}));
    assert_row(result, "001122");
}

TEST(a_mask_is_stretched_and_then_cut_at_the_threshold) {
    mask m = {.map = {2, 1, 1, (uint8_t[]){0, 255}}};
    image result;
    assert_true(segment_mask(&m, 0.5, (image_size){4, 1}, &result, &(error){0}));
    assert_row(result, "0011");
    assert_true(segment_mask(&m, 0.8, (image_size){4, 1}, &result, &(error){0}));
    assert_row(result, "0001");
}

TEST(what_does_not_fit_is_an_error) {
    const int32_t values[] = {3, 256};
    const tensor *t = TENSOR_OF(TYPE_INT32, values);
    image result;
    error err;
    image_size size = {4, 4};
    assert_false(segment_indices(t, &(segment_format){2, 1, .stride = 1}, size, &result, &err));
    assert_mentions(err.text, "class 256");
    assert_false(segment_indices(t, &(segment_format){3, 1, .stride = 1}, size, &result, &err));
    assert_mentions(err.text, "no class indices");
    assert_false(segment_scores(t, &(segment_format){1, 1, .classes = 3, .class_stride = 1}, size,
                                &result, &err));
    assert_mentions(err.text, "no scores for 3 classes");
    assert_false(segment_scores(t, &(segment_format){1, 1, .classes = 257}, size, &result, &err));
    assert_mentions(err.text, "at most 256");
}

TEST(areas_and_boxes_are_exact) {
    image classes = {30, 3, 1, (uint8_t[90]){[25] = 9, [26] = 9, [63] = 9, [89] = 255}};
    class_extent extents[SEGMENT_MAX_CLASSES];
    segment_measure(&classes, extents);
    assert_memory_equal(&extents[0], (&(class_extent){86, {0, 0, 30, 3}}), sizeof *extents);
    assert_memory_equal(&extents[9], (&(class_extent){3, {3, 0, 24, 3}}), sizeof *extents);
    assert_memory_equal(&extents[255], (&(class_extent){1, {29, 2, 1, 1}}), sizeof *extents);
    assert_int_equal(extents[1].area, 0);
}

TEST(the_png_is_indexed_with_distinct_colours) {
    image classes = noise(16, 16, 1);
    for (size_t i = 0; i < SEGMENT_MAX_CLASSES; i++)
        classes.pixels[i] = (uint8_t)i;
    buffer file = {0};
    assert_true(segment_png(&classes, 1, &file, &(error){0}));
    assert_int_equal(file.data[25], 3);

    image shown = decode_and_free(file);
    assert_memory_equal(shown.pixels, "\0\0\0\xff", 4);
    for (size_t i = 0; i < SEGMENT_MAX_CLASSES; i++) {
        uint8_t rgb[3];
        segment_colour((uint8_t)i, rgb);
        assert_memory_equal(shown.pixels + i * 4, rgb, 3);
        for (const uint8_t *p = shown.pixels; p < shown.pixels + i * 4; p += 4)
            assert_true(abs(p[0] - rgb[0]) + abs(p[1] - rgb[1]) + abs(p[2] - rgb[2]) >=
                        (i < 21 ? 120 : 40));
    }
    image_free(&shown);
    image_free(&classes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pixel_has_the_best_interpolated_score),
        cmocka_unit_test(a_class_can_win_between_corners_where_it_does_not),
        cmocka_unit_test(scores_and_indices_are_placed_back),
        cmocka_unit_test(a_mask_is_stretched_and_then_cut_at_the_threshold),
        cmocka_unit_test(what_does_not_fit_is_an_error),
        cmocka_unit_test(areas_and_boxes_are_exact),
        cmocka_unit_test(the_png_is_indexed_with_distinct_colours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
