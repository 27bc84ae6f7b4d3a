#include <libdeflate.h>

#include "image/deflate.h"
#include "image/encode.h"
#include "image/huffman.h"
#include "pictures.h"

/* Deflates the data twice over, as two pieces, and has another library inflate the stream. */
static void assert_inflates(const uint8_t *data, size_t size, bool search) {
    uint8_t *room = xmalloc(search ? deflate_room(size) : huffman_bound(size)),
            *back = xmalloc(2 * size);
    bytes piece = search ? deflate_piece(data, size, room)
                         : (bytes){(const char *)room, huffman_deflate(data, size, room)};
    uint32_t half = deflate_checksum(data, size), sum = deflate_join_checksums(half, half, size);
    uint8_t ending[] = {sum >> 24, sum >> 16, sum >> 8, sum};
    bytes parts[] = {DEFLATE_START, piece, piece, DEFLATE_END, {(const char *)ending, 4}};
    buffer stream = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append(&stream, parts[i].data, parts[i].size);

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    assert_int_equal(
        libdeflate_zlib_decompress(inflater, stream.data, stream.size, back, 2 * size, NULL),
        LIBDEFLATE_SUCCESS);
    assert_true(memcmp(back, data, size) == 0 && memcmp(back + size, data, size) == 0);
    libdeflate_free_decompressor(inflater);
    buffer_free(&stream);
    free(back);
    free(room);
}

TEST(runs_of_every_length_inflate) {
    for (uint32_t size = 1; size < 2200; size++) {
        image data = noise(size, 1, 1);
        memset(data.pixels + size % 5 / 2, 0, size - size % 5);
        assert_inflates(data.pixels, size, false);
        if (size % 7 == 0) assert_inflates(data.pixels, size, true);
        image_free(&data);
    }
}

TEST(noise_and_repeats_inflate) {
    image data = noise(300000, 1, 1);
    assert_inflates(data.pixels, data.width, false);
    assert_inflates(data.pixels, data.width, true);
    for (size_t i = 1000; i < data.width; i++)
        data.pixels[i] = data.pixels[i - 1000];
    assert_inflates(data.pixels, data.width, true);
    image_free(&data);
}

TEST(counts_that_make_the_deepest_tree_inflate) {
    buffer data = {0};
    for (size_t byte = 1, count = 1, next = 2; byte < 26; byte++) {
        memset(buffer_reserve(&data, count), (int)byte, count);
        data.size += count;
        next += count;
        count = next - count;
    }
    assert_inflates((const uint8_t *)data.data, data.size, false);
    buffer_free(&data);
}

static void copy_row(const void *picture, uint32_t y, uint8_t *row) {
    memcpy(row, image_row(picture, y), image_row_size(picture));
}

static buffer encoded(const image *picture, encode_order order) {
    order.size = image_size_of(picture);
    order.channels = picture->channels;
    order.paint = copy_row;
    order.context = picture;
    buffer file = {0};
    assert_true(encode(&order, &file, &(error){0}));
    return file;
}

TEST(a_png_is_the_same_on_any_number_of_threads) {
    image picture = noise(701, 900, 4);
    for (size_t i = 0; i < image_area(&picture) * 2; i++)
        picture.pixels[i] &= 0x83; /* so that the filter's guesses often tie */
    buffer one = encoded(&picture, (encode_order){0});
    buffer many = encoded(&picture, (encode_order){.threads = 1000});
    assert_true(bytes_equal(buffer_view(&one), buffer_view(&many)));
    assert_memory_equal(one.data + one.size - 12, "\0\0\0\0IEND\xae\x42\x60\x82", 12);

    image back = decode_and_free(one);
    assert_same_picture(&back, &picture);
    image_free(&back);
    buffer_free(&many);
    image_free(&picture);
}

TEST(a_pattern_makes_a_small_png) {
    image picture = noise(512, 512, 4);
    for (size_t i = 256; i < image_area(&picture) * 4; i++)
        picture.pixels[i] = picture.pixels[i - 252];
    buffer file = encoded(&picture, (encode_order){0});
    assert_true(file.size < image_area(&picture) / 4);
    buffer_free(&file);
    image_free(&picture);
}

TEST(a_higher_quality_is_larger_and_closer) {
    image scene = decode_sample("reference.png");
    for (image_encoding e = ENCODING_WEBP; e <= ENCODING_JPEG; e++) {
        buffer low = encoded(&scene, (encode_order){e, .quality = 10});
        buffer usual = encoded(&scene, (encode_order){.encoding = e});
        assert_true(low.size < usual.size);
        image worse = decode_and_free(low), better = decode_and_free(usual);
        assert_true(distance_from_reference(&better) < MIN(distance_from_reference(&worse), 2));
        image_free(&worse);
        image_free(&better);
    }
    image_free(&scene);
}

TEST(a_large_grey_picture_comes_back_in_every_format) {
    image grey = noise(400, 300, 1);
    for (image_encoding e = ENCODING_PNG; e <= ENCODING_JPEG; e++) {
        image back = decode_and_free(encoded(&grey, (encode_order){e, .quality = 100}));
        for (size_t i = 0; i < image_area(&grey); i++)
            assert_true(abs(back.pixels[i * 4 + 1] - grey.pixels[i]) <=
                        (e == ENCODING_JPEG ? 2 : 0));
        image_free(&back);
    }
    image_free(&grey);
}

TEST(every_encoding_keeps_the_density) {
    image picture = noise(9, 7, 4);
    for (image_encoding e = ENCODING_PNG; e <= ENCODING_JPEG; e++) {
        for (int known = 0; known <= 1; known++) {
            image_density given = {300 * known, 72 * known}, read = {1, 1};
            buffer file = encoded(&picture, (encode_order){e, .density = given});
            image back;
            assert_true(image_decode(buffer_view(&file), (decode_options){.density = &read}, &back,
                                     &(error){0}));
            assert_float_equal(read.x, given.x, 0.02);
            assert_float_equal(read.y, given.y, 0.02);
            image_free(&back);
            buffer_free(&file);
        }
    }
    image_free(&picture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_keeps_the_density),
        cmocka_unit_test(runs_of_every_length_inflate),
        cmocka_unit_test(noise_and_repeats_inflate),
        cmocka_unit_test(counts_that_make_the_deepest_tree_inflate),
        cmocka_unit_test(a_png_is_the_same_on_any_number_of_threads),
        cmocka_unit_test(a_pattern_makes_a_small_png),
        cmocka_unit_test(a_higher_quality_is_larger_and_closer),
        cmocka_unit_test(a_large_grey_picture_comes_back_in_every_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
