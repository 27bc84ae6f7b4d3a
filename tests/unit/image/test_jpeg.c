/* The kinds of JPEG that no sample file shows. */
#include "image/resize.h"
#include "pictures.h"

#include <jpeglib.h>

typedef struct recipe {
    J_COLOR_SPACE given, stored;
    bool adobe_marker;
    int restart_rows;
    const jpeg_scan_info *scans;
    int scan_count;
    bytes exif;
} recipe;

static buffer write_jpeg(const image *picture, recipe how) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_width = picture->width;
    jpeg.image_height = picture->height;
    jpeg.input_components = 4;
    jpeg.in_color_space = how.given ? how.given : JCS_EXT_RGBA;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    if (how.stored) jpeg_set_colorspace(&jpeg, how.stored);
    jpeg.write_Adobe_marker = how.adobe_marker;
    jpeg.restart_in_rows = how.restart_rows;
    jpeg.scan_info = how.scans;
    jpeg.num_scans = how.scan_count;

    jpeg_start_compress(&jpeg, TRUE);
    if (how.exif.size)
        jpeg_write_marker(&jpeg, JPEG_APP0 + 1, (const JOCTET *)how.exif.data, how.exif.size);
    for (size_t y = 0; y < picture->height; y++)
        jpeg_write_scanlines(&jpeg, (JSAMPROW[]){image_row(picture, y)}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return (buffer){(char *)data, size, size};
}

static buffer write_noise(uint32_t width, uint32_t height, recipe how) {
    image picture = noise(width, height, 4);
    buffer file = write_jpeg(&picture, how);
    image_free(&picture);
    return file;
}

static size_t find_marker(const buffer *file, char code) {
    const char *at = memmem(file->data, file->size, (char[]){'\xff', code}, 2);
    assert_non_null(at);
    return (size_t)(at - file->data);
}

static void assert_inks_give_orange(uint8_t inks[4], J_COLOR_SPACE stored, bool adobe_marker) {
    recipe how = {.given = JCS_CMYK, .stored = stored, .adobe_marker = adobe_marker};
    image picture = decode_and_free(write_jpeg(&(image){1, 1, 4, inks}, how));
    static const uint8_t orange[] = {204, 102, 0, 255};
    for (size_t i = 0; i < 4; i++)
        assert_true(abs(picture.pixels[i] - orange[i]) <= 1);
    image_free(&picture);
}

TEST(inks_are_inverted_only_under_an_adobe_marker) {
    assert_inks_give_orange((uint8_t[]){0, 127, 255, 51}, JCS_CMYK, false);
    assert_inks_give_orange((uint8_t[]){255, 128, 0, 204}, JCS_CMYK, true);
    assert_inks_give_orange((uint8_t[]){255, 128, 0, 204}, JCS_YCCK, true);
}

TEST(a_picture_of_several_bands_is_turned_whole) {
    static const char clockwise[] = "Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0";
    image stored = decode_and_free(write_noise(37, 150, (recipe){0}));
    image turned =
        decode_and_free(write_noise(37, 150, (recipe){.exif = {clockwise, sizeof clockwise}}));
    assert_int_equal(turned.width, 150);
    for (size_t y = 0; y < stored.height; y++)
        for (size_t x = 0; x < stored.width; x++)
            assert_memory_equal(image_pixel(&turned, 149 - y, x), image_pixel(&stored, x, y), 4);
    image_free(&stored);
    image_free(&turned);
}

static void assert_same_as_sample(buffer file, const char *name) {
    image picture = decode_and_free(file), sample = decode_sample(name);
    assert_same_picture(&picture, &sample);
    image_free(&picture);
    image_free(&sample);
}

TEST(the_end_marker_may_be_missing) {
    static const char *const names[] = {"420.jpg", "progressive.jpg"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffer file = read_sample(names[i]);
        file.size -= 2;
        assert_same_as_sample(file, names[i]);
    }
}

TEST(stray_bytes_and_empty_markers_do_no_harm) {
    buffer sample = read_sample("420.jpg"), file = {0};
    size_t tables = find_marker(&sample, '\xdb');
    buffer_append(&file, sample.data, tables);
    buffer_puts(&file, "stray");
    for (size_t i = 0; i < 500000; i++)
        buffer_append(&file, "\xff\xe1\0\2", 4);
    buffer_append(&file, sample.data + tables, sample.size - tables);
    buffer_puts(&file, "a video may follow");
    assert_same_as_sample(file, "420.jpg");
    buffer_free(&sample);
}

TEST(an_end_marker_does_not_mend_a_cut) {
    buffer file = read_sample("truncated.jpg");
    buffer_puts(&file, "\xff\xd9");
    assert_refused(buffer_view(&file), ERR_INVALID, "truncated");
    buffer_free(&file);
}

static void assert_every_cut_shows(recipe how) {
    buffer file = write_noise(16, 48, how);
    for (size_t size = 3; size < file.size - 3; size++)
        assert_refused((bytes){file.data, size}, ERR_INVALID, "truncated");
    buffer_free(&file);
}

TEST(a_cut_at_a_restart_or_between_components_shows) {
    static const jpeg_scan_info apart[] = {
        {1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
    assert_every_cut_shows((recipe){.restart_rows = 1});
    assert_every_cut_shows((recipe){.scans = apart, .scan_count = COUNT_OF(apart)});
}

TEST(scans_are_limited) {
    jpeg_scan_info scans[3 * 64];
    for (int i = 0; i < 3 * 64; i++)
        scans[i] = (jpeg_scan_info){1, {i / 64}, .Ss = i % 64, .Se = i % 64};
    buffer file = write_noise(16, 16, (recipe){.scans = scans, .scan_count = COUNT_OF(scans)});
    assert_refused(buffer_view(&file), ERR_INVALID, "more than 100 scans");
    buffer_free(&file);
}

TEST(twelve_bits_are_unsupported_not_damage) {
    buffer file = read_sample("444.jpg");
    file.data[find_marker(&file, '\xc0') + 4] = 12;
    assert_refused(buffer_view(&file), ERR_UNSUPPORTED, "8-bit");
    buffer_free(&file);
}

static image decode_for(bytes file, uint32_t side, uint32_t least_side, uint32_t expected_width) {
    image picture, small;
    image_size full;
    error err;
    assert_true(image_decode(file, (decode_options){.least_side = least_side, .full = &full},
                             &picture, &err));
    assert_true(full.width == 201 && full.height == 329);
    assert_int_equal(picture.width, expected_width);
    assert_true(resize(&picture, &(resize_plan){.size = {side, side}}, &small, &err));
    image_free(&picture);
    return small;
}

TEST(a_reduced_picture_resizes_to_nearly_the_same) {
    static const char turned[] = "Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\7\0\0\0";
    image scene = decode_sample("reference.png"), large;
    assert_true(resize(&scene, &(resize_plan){.size = {329, 201}}, &large, &(error){0}));
    buffer file = write_jpeg(&large, (recipe){.exif = {turned, sizeof turned}});

    static const uint32_t sides[] = {12, 25, 50, 51}, widths[] = {26, 51, 101, 201};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        image exact = decode_for(buffer_view(&file), sides[i], 0, 201);
        image quick = decode_for(buffer_view(&file), sides[i], sides[i], widths[i]);
        for (size_t at = 0; at < image_area(&exact) * 4; at++)
            assert_in_range(quick.pixels[at] + 3, exact.pixels[at], exact.pixels[at] + 6);
        image_free(&exact);
        image_free(&quick);
    }
    buffer_free(&file);
    image_free(&large);
    image_free(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inks_are_inverted_only_under_an_adobe_marker),
        cmocka_unit_test(a_picture_of_several_bands_is_turned_whole),
        cmocka_unit_test(the_end_marker_may_be_missing),
        cmocka_unit_test(stray_bytes_and_empty_markers_do_no_harm),
        cmocka_unit_test(an_end_marker_does_not_mend_a_cut),
        cmocka_unit_test(a_cut_at_a_restart_or_between_components_shows),
        cmocka_unit_test(scans_are_limited),
        cmocka_unit_test(twelve_bits_are_unsupported_not_damage),
        cmocka_unit_test(a_reduced_picture_resizes_to_nearly_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
