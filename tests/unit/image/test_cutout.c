#include "image/cutout.h"
#include "pictures.h"

/* Leaves the box in `box`, if that is given. */
static image cut(image *photo, image map, cutout_options options, image_box *box) {
    buffer file = {0};
    error err;
    if (!cutout_make(photo, &(mask){.map = map}, &options, &file, box ? box : &(image_box){0},
                     &err))
        fail_msg("%s", err.text);
    assert_true(file.size <= KIB + cutout_memory(image_area(photo), &options));
    return decode_and_free(file);
}

static void assert_round_trip(uint32_t width, uint32_t height, cutout_options options) {
    image photo = noise(width, height, 4), map = noise(width, height, 1);
    image expected = noise(width, height, 4);
    for (size_t i = 0; i < image_area(&map); i++) {
        uint8_t *pixel = expected.pixels + i * 4;
        pixel[3] = (uint8_t)((pixel[3] * map.pixels[i] + 127) / 255);
        if (pixel[3] == 0) memset(pixel, 0, 4);
    }

    image result = cut(&photo, map, options, NULL);
    assert_same_picture(&result, &expected);
    image_free(&result);
    image_free(&expected);
    image_free(&map);
    image_free(&photo);
}

TEST(a_cutout_keeps_colours_multiplies_alpha_and_zeroes_the_hidden) {
    assert_round_trip(1, 1, (cutout_options){0});
    assert_round_trip(1, 300, (cutout_options){0});
    assert_round_trip(300, 1, (cutout_options){0});
    assert_round_trip(97, 64, (cutout_options){0});
    assert_round_trip(97, 64, (cutout_options){ENCODING_WEBP, .quality = 100});
}

TEST(a_file_of_several_chunks_is_whole) {
    assert_round_trip(1201, 1000, (cutout_options){.threads = 3});
}

TEST(the_mask_is_stretched_over_the_photo) {
    image photo = noise(1, 4, 4);
    memset(photo.pixels, 255, 16);
    image result = cut(&photo, (image){1, 2, 1, (uint8_t[]){0, 100}}, (cutout_options){0}, NULL);
    uint8_t expected[] = {0, 0, 0, 0, 255, 255, 255, 25, 255, 255, 255, 75, 255, 255, 255, 100};
    assert_same_picture(&result, &(image){1, 4, 4, expected});
    image_free(&result);
    image_free(&photo);
}

TEST(a_mask_is_appended_as_grey) {
    buffer out = {0};
    buffer_puts(&out, "before");
    error err;
    assert_true(cutout_make(&(image){4, 3, 4, NULL}, &(mask){.map = {2, 1, 1, (uint8_t[]){0, 100}}},
                            &(cutout_options){.mask_only = true}, &out, &(image_box){0}, &err));
    assert_memory_equal(out.data, "before", 6);
    bytes file = bytes_after(buffer_view(&out), 6);
    assert_memory_equal(file.data + 12, "IHDR\0\0\0\4\0\0\0\3\x08\0", 14);

    image result;
    assert_true(image_decode(file, (decode_options){0}, &result, &err));
    for (size_t i = 0; i < image_area(&result); i++)
        assert_int_equal(result.pixels[i * 4], ((uint8_t[]){0, 25, 75, 100})[i % 4]);
    image_free(&result);
    buffer_free(&out);
}

TEST(an_overlong_side_is_an_error) {
    static const struct {
        image_encoding encoding;
        uint32_t side;
        const char *cause;
    } cases[] = {{ENCODING_PNG, 1000001, "1000000 pixels a side"},
                 {ENCODING_WEBP, 16384, "WebP file's limit is 16383"},
                 {ENCODING_JPEG, 65501, "JPEG file's limit is 65500"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        buffer out = {0};
        error err;
        cutout_options options = {cases[i].encoding, .mask_only = true};
        assert_false(cutout_make(&(image){cases[i].side, 1, 4, NULL},
                                 &(mask){.map = {1, 1, 1, (uint8_t[]){0}}}, &options, &out,
                                 &(image_box){0}, &err));
        assert_int_equal(err.kind, ERR_TOO_LARGE);
        assert_mentions(err.text, cases[i].cause);
    }
}

static void assert_over(cutout_options options, uint8_t alpha, const uint8_t expected[4],
                        int slack) {
    image photo = {1, 1, 4, (uint8_t[]){200, 100, 0, 255}};
    image result = cut(&photo, (image){1, 1, 1, &alpha}, options, NULL);
    for (size_t i = 0; i < 4; i++)
        assert_true(abs(result.pixels[i] - expected[i]) <= slack);
    image_free(&result);
}

TEST(a_background_lies_under_the_subject) {
    cutout_options solid = {.background = {0, 0, 250, 255}},
                   faint = {.background = {0, 0, 250, 51}};
    assert_over(solid, 0, (uint8_t[]){0, 0, 250, 255}, 0);
    assert_over(solid, 51, (uint8_t[]){40, 20, 200, 255}, 0);
    assert_over(solid, 255, (uint8_t[]){200, 100, 0, 255}, 0);
    assert_over(faint, 0, (uint8_t[]){0, 0, 250, 51}, 0);
    assert_over(faint, 51, (uint8_t[]){111, 56, 111, 92}, 0);
    assert_over((cutout_options){.background = {9, 9, 9, 0}}, 0, (uint8_t[]){0, 0, 0, 0}, 0);
}

TEST(a_jpeg_has_white_behind_everything) {
    assert_over((cutout_options){.encoding = ENCODING_JPEG}, 51, (uint8_t[]){244, 224, 204, 255},
                2);
    assert_over((cutout_options){ENCODING_JPEG, .background = {0, 0, 0, 51}}, 0,
                (uint8_t[]){204, 204, 204, 255}, 2);
}

TEST(a_lossy_webp_keeps_alpha_straight) {
    assert_over((cutout_options){.encoding = ENCODING_WEBP}, 51, (uint8_t[]){200, 100, 0, 51}, 3);
}

static void assert_cropped_to(image *photo, image map, uint8_t threshold, uint32_t padding,
                              image_box expected) {
    image_box box;
    image whole = cut(photo, map, (cutout_options){0}, NULL);
    image part =
        cut(photo, map, (cutout_options){.crop = true, .threshold = threshold, .padding = padding},
            &box);
    assert_memory_equal(&box, &expected, sizeof box);
    assert_true(part.width == box.width && part.height == box.height);
    for (size_t y = 0; y < box.height; y++)
        assert_memory_equal(image_row(&part, y), image_pixel(&whole, box.x, box.y + y),
                            image_row_size(&part));
    image_free(&part);
    image_free(&whole);
}

TEST(the_box_holds_what_is_above_the_threshold) {
    image photo = noise(20, 10, 4), map = noise(20, 10, 1);
    for (size_t i = 0; i < image_area(&map); i++)
        photo.pixels[i * 4 + 3] = 255;
    memset(map.pixels, 10, image_area(&map));
    *image_pixel(&map, 12, 2) = 11;
    *image_pixel(&map, 5, 6) = 200;
    *image_pixel(&map, 19, 9) = 255;
    image_pixel(&photo, 19, 9)[3] = 0;

    assert_cropped_to(&photo, map, 10, 0, (image_box){5, 2, 8, 5});
    assert_cropped_to(&photo, map, 11, 0, (image_box){5, 6, 1, 1});
    assert_cropped_to(&photo, map, 10, 4, (image_box){1, 0, 16, 10});
    assert_cropped_to(&photo, map, 10, UINT32_MAX, (image_box){0, 0, 20, 10});
    assert_cropped_to(&photo, map, 200, 0, (image_box){0, 0, 20, 10});
    image_free(&photo);
    image_free(&map);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cutout_keeps_colours_multiplies_alpha_and_zeroes_the_hidden),
        cmocka_unit_test(a_file_of_several_chunks_is_whole),
        cmocka_unit_test(the_mask_is_stretched_over_the_photo),
        cmocka_unit_test(a_mask_is_appended_as_grey),
        cmocka_unit_test(an_overlong_side_is_an_error),
        cmocka_unit_test(a_background_lies_under_the_subject),
        cmocka_unit_test(a_jpeg_has_white_behind_everything),
        cmocka_unit_test(a_lossy_webp_keeps_alpha_straight),
        cmocka_unit_test(the_box_holds_what_is_above_the_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
