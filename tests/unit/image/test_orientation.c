#include <libdeflate.h>

#include "image/exif.h"
#include "pictures.h"

/* A header, and a directory whose second entry is the orientation. */
enum { DIRECTORY_AT = 4, COUNT_AT = 8, TYPE_AT = 24, VALUE_AT = 30, EXIF_SIZE = 34 };
static const char little[] = "II*\0\x08\0\0\0\2\0"
                             "\x0f\1\2\0\4\0\0\0abc\0"
                             "\x12\1\3\0\1\0\0\0\6\0\0\0";
static const char big[] = "MM\0*\0\0\0\x08\0\2"
                          "\1\x0f\0\2\0\0\0\4abc\0"
                          "\1\x12\0\3\0\0\0\1\0\6\0\0";

static orientation read_changed(size_t at, const char *change, size_t size) {
    char exif[EXIF_SIZE];
    memcpy(exif, little, sizeof exif);
    memcpy(exif + at, change, size);
    return exif_orientation((bytes){exif, sizeof exif});
}

static bool is_clockwise(orientation turn) {
    return turn.transpose && turn.mirror_x && !turn.mirror_y;
}

TEST(both_byte_orders_are_read) {
    assert_true(is_clockwise(exif_orientation((bytes){little, EXIF_SIZE})));
    assert_true(is_clockwise(exif_orientation((bytes){big, EXIF_SIZE})));
}

TEST(a_wrong_type_or_count_is_forgiven) {
    assert_true(is_clockwise(read_changed(TYPE_AT, "\4", 1)));
    assert_true(is_clockwise(read_changed(COUNT_AT, "\xff\xff", 2)));
}

TEST(nonsense_means_upright) {
    assert_true(orientation_is_upright(read_changed(0, "XX", 2)));
    assert_true(orientation_is_upright(read_changed(DIRECTORY_AT, "\xff\xff\xff\xff", 4)));
    assert_true(orientation_is_upright(read_changed(TYPE_AT, "\2", 1)));
    assert_true(orientation_is_upright(read_changed(VALUE_AT, "\x09", 1)));
    for (size_t size = 0; size < VALUE_AT + 2; size++)
        assert_true(orientation_is_upright(exif_orientation((bytes){little, size})));
}

TEST(every_pixel_reaches_its_place) {
    enum { W = 67, H = 131 };
    image stored = noise(W, H, 4);
    for (char value = 1; value <= 8; value++) {
        image picture = noise(W, H, 4);
        error err;
        assert_true(orientation_apply(read_changed(VALUE_AT, &value, 1), &picture, &err));
        assert_int_equal(picture.width, value < 5 ? W : H);
        for (size_t i = 0; i < image_area(&stored); i++) {
            size_t x = i % W, y = i / W, far_x = W - 1 - x, far_y = H - 1 - y;
            size_t places[][2] = {{x, y}, {far_x, y}, {far_x, far_y}, {x, far_y},
                                  {y, x}, {far_y, x}, {far_y, far_x}, {y, far_x}};
            const size_t *place = places[value - 1];
            assert_memory_equal(image_pixel(&picture, place[0], place[1]),
                                image_pixel(&stored, x, y), 4);
        }
        image_free(&picture);
    }
    image_free(&stored);
}

static void assert_png_turns(bool exif_last) {
    enum { AFTER_HEADER = 33, END_SIZE = 12 };
    buffer sample = read_sample("reference.png"), file = {0};
    size_t at = exif_last ? sample.size - END_SIZE : AFTER_HEADER;
    buffer_append(&file, sample.data, at);
    buffer_append(&file, (char[]){0, 0, 0, EXIF_SIZE, 'e', 'X', 'I', 'f'}, 8);
    buffer_append(&file, big, EXIF_SIZE);
    uint32_t checksum = __builtin_bswap32(libdeflate_crc32(0, file.data + at + 4, 4 + EXIF_SIZE));
    buffer_append(&file, &checksum, sizeof checksum);
    buffer_append(&file, sample.data + at, sample.size - at);

    image turned = decode_and_free(file), stored = decode_and_free(sample);
    assert_int_equal(turned.width, stored.height);
    assert_memory_equal(image_pixel(&turned, turned.width - 1, 0), stored.pixels, 4);
    image_free(&turned);
    image_free(&stored);
}

TEST(a_png_is_turned_wherever_its_exif_is) {
    assert_png_turns(false);
    assert_png_turns(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_byte_orders_are_read),
        cmocka_unit_test(a_wrong_type_or_count_is_forgiven),
        cmocka_unit_test(nonsense_means_upright),
        cmocka_unit_test(every_pixel_reaches_its_place),
        cmocka_unit_test(a_png_is_turned_wherever_its_exif_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
