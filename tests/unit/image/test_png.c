/* libpng is the judge of the PNG writer, and may not so much as warn. */
#include <png.h>

#include "image/encode.h"
#include "pictures.h"

typedef enum texture { NOISE, FLAT, RAMP, TILES, SPECKS, TEXTURE_COUNT } texture;
typedef enum kind { RGBA, GREY, INDEXED, KIND_COUNT } kind;

static image textured(image_size size, uint32_t channels, texture how) {
    enum { TILE = 252 };
    image picture = noise(size.width, size.height, channels);
    uint8_t *samples = picture.pixels;
    for (size_t i = 0; i < image_area(&picture) * channels; i++) {
        if (how == FLAT) samples[i] = samples[0];
        if (how == RAMP) samples[i] = (uint8_t)(i / 7 + samples[i] % 3);
        if (how == TILES) samples[i] = samples[i % TILE];
        if (how == SPECKS && samples[i] > 3) samples[i] = 0;
    }
    return picture;
}

static void copy_row(const void *picture, uint32_t y, uint8_t *row) {
    memcpy(row, image_row(picture, y), image_row_size(picture));
}

static void assert_comes_back(image_size size, kind of, texture how) {
    static const uint32_t formats[] = {PNG_FORMAT_RGBA, PNG_FORMAT_GRAY, PNG_FORMAT_RGB_COLORMAP};
    image picture = textured(size, of == RGBA ? 4 : 1, how), palette = noise(3, 256, 1);
    encode_order order = {.size = size, .channels = picture.channels, .threads = 1 + how % 3};
    order.palette = (bytes){(const char *)palette.pixels, of == INDEXED ? image_area(&palette) : 0};
    order.paint = copy_row;
    order.context = &picture;
    buffer file = {0};
    assert_true(encode(&order, &file, &(error){0}));

    png_image png = {.version = PNG_IMAGE_VERSION};
    image back;
    uint8_t colours[256 * 3];
    assert_true(png_image_begin_read_from_memory(&png, file.data, file.size));
    assert_int_equal(png.format, formats[of]);
    assert_true(image_create(png.width, png.height, picture.channels, &back, &(error){0}));
    if (!png_image_finish_read(&png, NULL, back.pixels, 0, colours) || png.warning_or_error)
        fail_msg("%ux%u of kind %d, texture %d: %s", size.width, size.height, of, how, png.message);
    assert_same_picture(&back, &picture);
    if (of == INDEXED) assert_memory_equal(colours, palette.pixels, sizeof colours);

    image_free(&back);
    buffer_free(&file);
    image_free(&palette);
    image_free(&picture);
}

TEST(every_small_width_comes_back) {
    for (uint32_t width = 1; width <= 70; width++)
        for (kind of = 0; of < KIND_COUNT; of++)
            for (texture how = 0; how < TEXTURE_COUNT; how++)
                assert_comes_back((image_size){width, 1 + width * 7 % 11}, of, how);
}

/* A strip is 512 KiB: these end with one, just after one, and have rows that are longer. */
TEST(pictures_of_several_strips_come_back) {
    static const image_size grey_sizes[] = {{1024, 512}, {1024, 513}, {524292, 2}, {12, 50000}};
    for (size_t i = 0; i < COUNT_OF(grey_sizes); i++)
        for (texture how = 0; how < TEXTURE_COUNT; how++) {
            kind of = (i + how) % KIND_COUNT;
            image_size size = {grey_sizes[i].width / (of == RGBA ? 4 : 1), grey_sizes[i].height};
            assert_comes_back(size, of, how);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_small_width_comes_back),
        cmocka_unit_test(pictures_of_several_strips_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
