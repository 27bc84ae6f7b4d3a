#include <math.h>

#include "image/pixels.h"
#include "pictures.h"

static const image two_pixels = {2, 1, 4, (uint8_t[]){10, 20, 30, 255, 200, 100, 0, 255}};

static pixel_format plain(datatype type) {
    return (pixel_format){type,          .width = 2, .height = 1,
                          .channels = 3, .scale = 1, .std = {1, 1, 1}};
}

static void assert_elements(pixel_format format, const double *expected) {
    size_t count = (size_t)format.width * format.height * format.channels;
    void *elements = xcalloc(count, datatype_width(format.type));
    error err;
    assert_true(pixels_to_tensor(&two_pixels, &format, elements, &err));
    for (size_t i = 0; i < count; i++) {
        double value = tensor_number(&(tensor){format.type, .data = elements}, i);
        if (value != expected[i]) fail_msg("element %zu is %g, not %g", i, value, expected[i]);
    }
    free(elements);
}

TEST(every_type_is_written_in_both_layouts) {
    static const datatype types[] = {TYPE_UINT8, TYPE_FP16, TYPE_BF16, TYPE_FP32, TYPE_FP64};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        pixel_format format = plain(types[i]);
        format.height = 2;
        assert_elements(format, (double[]){10, 20, 30, 200, 100, 0, 10, 20, 30, 200, 100, 0});
        format.planar = true;
        assert_elements(format, (double[]){10, 200, 10, 200, 20, 100, 20, 100, 30, 0, 30, 0});
    }
}

TEST(mean_and_std_are_in_the_order_of_the_model) {
    pixel_format format = {TYPE_FP32,   .width = 2,    .height = 1,       .channels = 3,
                           .bgr = true, .scale = 0.5F, .mean = {1, 2, 3}, .std = {1, 2, 4}};
    assert_elements(format, (double[]){14, 4, 0.5, -1, 24, 24.25});
}

TEST(bytes_are_rounded_and_clamped) {
    pixel_format format = plain(TYPE_UINT8);
    format.scale = 1.56F;
    format.mean[2] = 1;
    assert_elements(format, (double[]){16, 31, 46, 255, 156, 0});
}

TEST(one_channel_is_luma) {
    pixel_format format = plain(TYPE_FP32);
    format.channels = 1;
    assert_elements(format, (double[]){18, 118});
}

TEST(a_format_that_makes_no_sense_is_an_error) {
    pixel_format wrong_type = plain(TYPE_INT64), no_width = plain(TYPE_FP32);
    no_width.width = 0;
    error err;
    assert_false(pixels_to_tensor(&two_pixels, &wrong_type, NULL, &err));
    assert_mentions(err.text, "INT64");
    assert_false(pixels_to_tensor(&two_pixels, &no_width, NULL, &err));
    assert_mentions(err.text, "0x1");
}

static pixel_format grey_row(uint32_t width, placement place) {
    pixel_format format = plain(TYPE_FP32);
    format.channels = 1;
    format.width = width;
    format.place = place;
    return format;
}

TEST(a_letterbox_is_padded_before_or_after_normalising) {
    pixel_format format = grey_row(4, (placement){2, 1, 1, 1});
    format.height = 2;
    format.mean[0] = 10;
    memset(format.pad, 114, sizeof format.pad);
    assert_elements(format, (double[]){104, 104, 104, 104, 104, 8, 108, 104});
    format.pad_with_zero = true;
    assert_elements(format, (double[]){0, 0, 0, 0, 0, 8, 108, 0});
}

TEST(a_negative_offset_crops) {
    assert_elements(grey_row(2, (placement){4, 3, -1, -1}), (double[]){43, 93});
    assert_elements(grey_row(3, (placement){4, 1, -2, 0}), (double[]){93, 118, 0});

    pixel_format outside = grey_row(2, (placement){4, 1, -4, 0});
    error err;
    assert_false(pixels_to_tensor(&two_pixels, &outside, NULL, &err));
    assert_mentions(err.text, "lies outside");
}

TEST(the_largest_sample_can_be_the_scale) {
    pixel_format format = plain(TYPE_FP32);
    format.scale_by_maximum = true;
    assert_elements(format, (double[]){0.05F, 0.1F, 0.15F, 1, 0.5, 0});

    float black[6];
    assert_true(pixels_to_tensor(&(image){1, 1, 4, (uint8_t[]){0, 0, 0, 255}}, &format, black,
                                 &(error){0}));
    assert_true(black[0] == 0 && black[5] == 0);
}

static void assert_mask(const tensor *t, mask_format format, const uint8_t *expected) {
    mask m;
    error err;
    assert_true(pixels_to_mask(t, &format, &m, &err));
    assert_same_picture(&m.map, &(image){format.width, format.height, 1, (uint8_t *)expected});
    image_free(&m.map);
}

TEST(several_classes_pass_through_a_softmax) {
    const float values[] = {0, 0, 0, 1, 3, 1, 1000, 0, 0};
    mask_format format = {
        3, 1, .stride = 3, .classes = 3, .subject = 1, .class_stride = 1, .logits = true};
    assert_mask(TENSOR_OF(TYPE_FP32, values), format, (uint8_t[]){85, 201, 0});
    format.inverted = true;
    assert_mask(TENSOR_OF(TYPE_FP32, values), format, (uint8_t[]){170, 54, 255});
}

TEST(floats_may_range_up_to_255) {
    const float values[] = {0, 1, 200.4F, 300};
    assert_mask(TENSOR_OF(TYPE_FP32, values), (mask_format){4, 1, .stride = 1, .byte_range = true},
                (uint8_t[]){0, 1, 200, 255});
}

TEST(stretching_ignores_padding_and_spares_a_flat_mask) {
    const float values[] = {2, 3, 7, 50}, flat[] = {0.2F, 0.2F};
    assert_mask(TENSOR_OF(TYPE_FP32, values),
                (mask_format){4, 1, .stride = 1, .min_max = true, .where.from = {0, 0, 0.75, 1}},
                (uint8_t[]){0, 51, 255, 255});
    assert_mask(TENSOR_OF(TYPE_FP32, flat), (mask_format){2, 1, .stride = 1, .min_max = true},
                (uint8_t[]){51, 51});
}

TEST(a_mask_is_rounded_and_clamped) {
    const float values[] = {0, 0.25F, 0.5F, 1, -3, 7, NAN, INFINITY};
    assert_mask(TENSOR_OF(TYPE_FP32, values), (mask_format){4, 2, .stride = 1},
                (uint8_t[]){0, 64, 128, 255, 0, 255, 0, 255});
}

TEST(logits_pass_through_a_sigmoid) {
    const double values[] = {0, 1, -1000, 1000, NAN};
    assert_mask(TENSOR_OF(TYPE_FP64, values), (mask_format){5, 1, .stride = 1, .logits = true},
                (uint8_t[]){128, 186, 0, 255, 0});
}

TEST(a_mask_may_be_one_channel_but_must_lie_inside_the_tensor) {
    const uint8_t values[] = {1, 2, 3, 4, 5, 6};
    const tensor *t = TENSOR_OF(TYPE_UINT8, values);
    assert_mask(t, (mask_format){3, 1, .stride = 2}, (uint8_t[]){1, 3, 5});
    mask m;
    error err;
    assert_false(pixels_to_mask(t, &(mask_format){3, 1, .stride = 3}, &m, &err));
    assert_mentions(err.text, "no mask of 3x1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_written_in_both_layouts),
        cmocka_unit_test(mean_and_std_are_in_the_order_of_the_model),
        cmocka_unit_test(bytes_are_rounded_and_clamped),
        cmocka_unit_test(one_channel_is_luma),
        cmocka_unit_test(a_format_that_makes_no_sense_is_an_error),
        cmocka_unit_test(a_letterbox_is_padded_before_or_after_normalising),
        cmocka_unit_test(a_negative_offset_crops),
        cmocka_unit_test(the_largest_sample_can_be_the_scale),
        cmocka_unit_test(several_classes_pass_through_a_softmax),
        cmocka_unit_test(floats_may_range_up_to_255),
        cmocka_unit_test(stretching_ignores_padding_and_spares_a_flat_mask),
        cmocka_unit_test(a_mask_is_rounded_and_clamped),
        cmocka_unit_test(logits_pass_through_a_sigmoid),
        cmocka_unit_test(a_mask_may_be_one_channel_but_must_lie_inside_the_tensor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
