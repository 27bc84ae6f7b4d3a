/* Files of two pixels side by side, made here. */
#include <lcms2.h>

#include "pictures.h"

enum { WHITE_IS_ZERO = 0, BLACK_IS_ZERO = 1, RGB = 2, CMYK = 5, LAB = 8 };
enum { PREMULTIPLIED = 1, STRAIGHT = 2 };

typedef struct tiff {
    uint32_t photometric, bits, samples, alpha, orientation, compression;
    bytes pixels, profile;
} tiff;

#define PIXELS(type, ...)                                                                          \
    .pixels = {(const char *)(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})}

static buffer write_tiff(tiff t) {
    enum { LONG = 4, BLOB = 7, DATA_AT = 8 };
    uint32_t profile_at = DATA_AT + (uint32_t)t.pixels.size;
    uint32_t directory_at = profile_at + (uint32_t)t.profile.size;
    struct entry {
        uint16_t tag, type;
        uint32_t count, value;
    } entries[] = {
        {256, LONG, 1, 2},
        {257, LONG, 1, 1},
        {258, LONG, 1, t.bits},
        {259, LONG, 1, MAX(t.compression, 1)},
        {262, LONG, 1, t.photometric},
        {273, LONG, 1, DATA_AT},
        {274, LONG, 1, MAX(t.orientation, 1)},
        {277, LONG, 1, t.samples},
        {279, LONG, 1, (uint32_t)t.pixels.size},
        {338, LONG, t.alpha > 0, t.alpha},
        {34675, BLOB, (uint32_t)t.profile.size, profile_at},
    };
    buffer file = {0};
    buffer_append(&file, "II*", 4);
    buffer_append(&file, &directory_at, 4);
    buffer_append(&file, t.pixels.data, t.pixels.size);
    buffer_append(&file, t.profile.data, t.profile.size);
    buffer_append(&file, &(uint16_t){COUNT_OF(entries)}, 2);
    buffer_append(&file, entries, sizeof entries);
    buffer_append(&file, &(uint32_t){0}, 4);
    return file;
}

static void assert_gives(tiff t, const uint8_t expected[8]) {
    if (!is_readable(".tiff")) skip();
    image picture = decode_and_free(write_tiff(t));
    assert_int_equal(picture.width, t.orientation > 4 ? 1 : 2);
    assert_memory_equal(picture.pixels, expected, 8);
    image_free(&picture);
}

TEST(grey_of_any_depth_is_read) {
    const uint8_t black_white[] = {0, 0, 0, 255, 255, 255, 255, 255};
    assert_gives((tiff){BLACK_IS_ZERO, 1, 1, PIXELS(uint8_t, 0x40)}, black_white);
    assert_gives((tiff){WHITE_IS_ZERO, 8, 1, PIXELS(uint8_t, 255, 0)}, black_white);
    assert_gives((tiff){BLACK_IS_ZERO, 16, 1, PIXELS(uint16_t, 128, 65407)}, black_white);
}

TEST(alpha_comes_out_straight) {
    assert_gives((tiff){RGB, 8, 4, STRAIGHT, PIXELS(uint8_t, 200, 101, 3, 2, 9, 8, 7, 255)},
                 (uint8_t[]){200, 101, 3, 2, 9, 8, 7, 255});
    assert_gives((tiff){BLACK_IS_ZERO, 8, 2, PREMULTIPLIED, PIXELS(uint8_t, 40, 51, 0, 0)},
                 (uint8_t[]){200, 200, 200, 51, 0, 0, 0, 0});
}

TEST(inks_are_mixed_even_beside_alpha) {
    assert_gives((tiff){CMYK, 8, 5, STRAIGHT, PIXELS(uint8_t, 255, 0, 0, 0, 7, 0, 0, 255, 51, 255)},
                 (uint8_t[]){0, 255, 255, 7, 204, 204, 0, 255});
}

TEST(every_orientation_is_turned_upright) {
    const uint8_t kept[] = {0, 0, 0, 255, 255, 255, 255, 255},
                  swapped[] = {255, 255, 255, 255, 0, 0, 0, 255};
    for (uint32_t turn = 1; turn <= 8; turn++) {
        const uint8_t *expected = turn == 2 || turn == 3 || turn >= 7 ? swapped : kept;
        assert_gives((tiff){BLACK_IS_ZERO, 8, 1, .orientation = turn, PIXELS(uint8_t, 0, 255)},
                     expected);
        assert_gives((tiff){BLACK_IS_ZERO, 1, 1, .orientation = turn, PIXELS(uint8_t, 0x40)},
                     expected);
    }
}

TEST(a_profile_is_heeded) {
    if (!is_readable(".tiff")) skip();
    cmsToneCurve *line = cmsBuildGamma(NULL, 1);
    cmsHPROFILE linear = cmsCreateGrayProfile(cmsD50_xyY(), line);
    char icc[KIB];
    cmsUInt32Number size = sizeof icc;
    assert_true(cmsSaveProfileToMem(linear, icc, &size));
    assert_gives((tiff){BLACK_IS_ZERO, 8, 1, PIXELS(uint8_t, 128, 255), .profile = {icc, size}},
                 (uint8_t[]){188, 188, 188, 255, 255, 255, 255, 255});
    cmsCloseProfile(linear);
    cmsFreeToneCurve(line);
}

TEST(an_odd_kind_is_refused_by_name) {
    if (!is_readable(".tiff")) skip();
    buffer packed = write_tiff((tiff){RGB, 8, 3, .compression = 9999, PIXELS(uint8_t, 0, 0)});
    buffer deep = write_tiff((tiff){LAB, 32, 3, PIXELS(uint32_t, 0, 0, 0, 0, 0, 0)});
    assert_refused(buffer_view(&packed), ERR_UNSUPPORTED, "TIFF's compression");
    assert_refused(buffer_view(&deep), ERR_UNSUPPORTED, "TIFF's kind of pixel");
    buffer_free(&packed);
    buffer_free(&deep);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grey_of_any_depth_is_read),
        cmocka_unit_test(alpha_comes_out_straight),
        cmocka_unit_test(inks_are_mixed_even_beside_alpha),
        cmocka_unit_test(every_orientation_is_turned_upright),
        cmocka_unit_test(a_profile_is_heeded),
        cmocka_unit_test(an_odd_kind_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
