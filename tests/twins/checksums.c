/* Puts noise of many sizes through every function that has a twin, and prints a checksum of each
 * result. The argument is a photo with a wide-gamut profile. */
#include <assert.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "image/colour.h"
#include "image/cutout.h"
#include "image/decode.h"
#include "image/exif.h"
#include "image/huffman.h"
#include "image/pixels.h"
#include "image/segment.h"

enum { ROUNDS = 40, CLASSES = 5 };

static error err;

static void must(bool ok) {
    if (!ok) fprintf(stderr, "%s\n", err.text);
    assert(ok);
}

static uint32_t next_below(uint32_t limit) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 8) % limit;
}

/* Wide enough for several vectors and a remainder. */
static image_size any_size(void) {
    uint32_t width = 1 + next_below(150);
    return (image_size){width, 1 + next_below(24)};
}

static image noise(image_size size, uint32_t channels) {
    image picture;
    must(image_create(size.width, size.height, channels, &picture, &err));
    for (size_t i = 0; i < image_area(&picture) * channels; i++)
        picture.pixels[i] = (uint8_t)next_below(256);
    return picture;
}

static void print(const char *step, const void *data, size_t size) {
    printf("%s %08x\n", step, libdeflate_crc32(0, data, size));
}

static void print_and_free(const char *step, image *picture) {
    print(step, picture->pixels, image_area(picture) * picture->channels);
    image_free(picture);
}

static void try_decoding(unsigned round) {
    image picture = noise(any_size(), 4);
    colour_convert_once(round % 2 ? COLOUR_CMYK : COLOUR_CMYK_INVERTED, (bytes){0}, &picture);
    must(orientation_apply(exif_orientation_numbered(1 + round % 8), &picture, &err));
    print_and_free("inks and turning", &picture);
}

static void try_resizing(resize_filter filter, uint32_t channels) {
    image source = noise(any_size(), channels), result;
    must(resize(&source, &(resize_plan){filter, .size = any_size()}, &result, &err));
    print_and_free("resizing", &result);
    image_free(&source);
}

static void try_luma(void) {
    image photo = noise(any_size(), 4), luma = noise(any_size(), 1);
    pixel_format format = {TYPE_UINT8, luma.width, luma.height, 1, .scale = 1, .std = {1}};
    must(pixels_to_tensor(&photo, &format, luma.pixels, &err));
    print_and_free("luma", &luma);
    image_free(&photo);
}

static void try_huffman(void) {
    image data = noise(any_size(), 1);
    size_t size = image_area(&data);
    for (size_t i = 0; i < size; i++)
        data.pixels[i] >>= next_below(12); /* for codes of many lengths, and runs of zeros */
    uint8_t *piece = xmalloc(huffman_bound(size));
    print("Huffman codes", piece, huffman_deflate(data.pixels, size, piece));
    free(piece);
    image_free(&data);
}

/* By its pixels, since the bytes of a PNG may differ from run to run (image/deflate.h). */
static void try_cutout(unsigned round) {
    image photo = noise(any_size(), 4);
    mask m = {.map = noise(any_size(), 1)};
    cutout_options options = {.clean = round & 1, .refine = round & 2};
    for (size_t i = 0; round & 4 && i < sizeof options.background; i++)
        options.background[i] = (uint8_t)next_below(256);
    buffer file = {0};
    must(cutout_make(&photo, &m, &options, &file, &(image_box){0}, &err));
    image cutout;
    must(image_decode(buffer_view(&file), (decode_options){0}, &cutout, &err));
    print_and_free("cut-out", &cutout);
    buffer_free(&file);
    image_free(&m.map);
    image_free(&photo);
}

static void try_segmenting(void) {
    mask m = {.map = noise(any_size(), 1)};
    image classes;
    must(segment_mask(&m, 0.5, any_size(), &classes, &err));
    print_and_free("threshold", &classes);

    size_t area = image_area(&m.map), count = area * CLASSES;
    float *scores = xcalloc(count, sizeof *scores);
    for (size_t i = 0; i < count; i++)
        scores[i] = (float)next_below(20) / 7; /* so that there are near ties */
    tensor t = {TYPE_FP32, {1, {(int64_t)count}}, scores, count * sizeof *scores};
    segment_format format = {m.map.width, m.map.height, .stride = 1, CLASSES, .class_stride = area};
    must(segment_scores(&t, &format, any_size(), &classes, &err));
    print_and_free("scores", &classes);
    free(scores);
    image_free(&m.map);
}

static void try_profile(const char *path) {
    buffer file = {0};
    image photo;
    must(file_read(path, MIB, &file, &err) &&
         image_decode(buffer_view(&file), (decode_options){0}, &photo, &err));
    print_and_free("profile", &photo);
    buffer_free(&file);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    try_profile(argv[1]);
    for (unsigned round = 0; round < ROUNDS; round++) {
        try_decoding(round);
        try_resizing(round % (RESIZE_NEAREST + 1), round % 2 ? 1 : 4);
        try_luma();
        try_huffman();
        try_cutout(round);
        try_segmenting();
    }
    return EXIT_SUCCESS;
}
