#include "image/cutout.h"
#include "pictures.h"

static void assert_round_trip(uint32_t width, uint32_t height) {
    image photo = noise(width, height, 4), mask = noise(width, height, 1);
    image expected = noise(width, height, 4);
    for (size_t i = 0; i < image_area(&mask); i++) {
        uint8_t *pixel = expected.pixels + i * 4;
        pixel[3] = (uint8_t)((pixel[3] * mask.pixels[i] + 127) / 255);
        if (pixel[3] == 0) memset(pixel, 0, 4);
    }

    buffer file = {0};
    error err;
    assert_true(cutout_png(&photo, &mask, &file, &err));
    assert_memory_equal(file.data + file.size - 12, "\0\0\0\0IEND\xae\x42\x60\x82", 12);
    image result = decode_and_free(file);
    assert_same_picture(&result, &expected);
    image_free(&result);
    image_free(&expected);
    image_free(&mask);
    image_free(&photo);
}

TEST(a_cutout_keeps_colours_multiplies_alpha_and_zeroes_the_hidden) {
    assert_round_trip(1, 1);
    assert_round_trip(1, 300);
    assert_round_trip(300, 1);
    assert_round_trip(97, 64);
}

TEST(a_file_of_several_chunks_is_whole) {
    assert_round_trip(1201, 1000);
}

TEST(the_mask_is_stretched_over_the_photo) {
    image photo = noise(1, 4, 4);
    memset(photo.pixels, 255, 16);
    buffer file = {0};
    error err;
    assert_true(cutout_png(&photo, &(image){1, 2, 1, (uint8_t[]){0, 100}}, &file, &err));
    image result = decode_and_free(file);
    uint8_t expected[] = {0, 0, 0, 0, 255, 255, 255, 25, 255, 255, 255, 75, 255, 255, 255, 100};
    assert_same_picture(&result, &(image){1, 4, 4, expected});
    image_free(&result);
    image_free(&photo);
}

TEST(a_mask_is_appended_as_grey) {
    buffer out = {0};
    buffer_puts(&out, "before");
    error err;
    assert_true(cutout_mask_png(&(image){2, 1, 1, (uint8_t[]){0, 100}}, 4, 3, &out, &err));
    assert_memory_equal(out.data, "before", 6);
    bytes file = bytes_after(buffer_view(&out), 6);
    assert_memory_equal(file.data + 12, "IHDR\0\0\0\4\0\0\0\3\x08\0", 14);

    image result;
    assert_true(image_decode(file, &result, &err));
    for (size_t i = 0; i < image_area(&result); i++)
        assert_int_equal(result.pixels[i * 4], ((uint8_t[]){0, 25, 75, 100})[i % 4]);
    image_free(&result);
    buffer_free(&out);
}

TEST(an_overlong_side_is_an_error) {
    buffer out = {0};
    error err;
    image mask = {1, 1, 1, (uint8_t[]){0}};
    assert_false(cutout_mask_png(&mask, IMAGE_MAX_SIDE + 1, 1, &out, &err));
    assert_int_equal(err.kind, ERR_TOO_LARGE);
    assert_mentions(err.text, "1000000 pixels a side");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cutout_keeps_colours_multiplies_alpha_and_zeroes_the_hidden),
        cmocka_unit_test(a_file_of_several_chunks_is_whole),
        cmocka_unit_test(the_mask_is_stretched_over_the_photo),
        cmocka_unit_test(a_mask_is_appended_as_grey),
        cmocka_unit_test(an_overlong_side_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
