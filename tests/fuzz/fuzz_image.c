/* EXIF, the image pipeline, and the decoder child's answers. The input is a line of choices and
 * then a file. In a format that is the child's, what follows the magic is the child's answer.
 *
 * A picture has the size that its header promised, and turning it loses no pixel. It can be
 * resized, fed to a model and cut out, and the file that results decodes again: a PNG to the
 * photo's own colours. A comment that is added to that file is found again, and does it no harm. */
#include <endian.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "decoder.h"
#include "fuzz.h"
#include "image/comment.h"
#include "image/cutout.h"
#include "image/decode.h"
#include "image/exif.h"
#include "image/pixels.h"

enum { MOST_PIXELS = 128 * 128, LONGEST_MAP_SIDE = 24, MAGIC_ROOM = 20 };

static bool take_switch(bytes *choices) {
    return take_byte(choices) & 1;
}

static image_size take_map_size(bytes *choices) {
    uint32_t width = take_byte(choices) % LONGEST_MAP_SIDE + 1;
    return (image_size){width, take_byte(choices) % LONGEST_MAP_SIDE + 1};
}

static uint64_t sum_of(const image *picture) {
    uint64_t sum = 0;
    for (size_t i = 0; i < image_area(picture); i++)
        sum += ((const uint32_t *)picture->pixels)[i];
    return sum;
}

static void check_turning(orientation turn, image *photo) {
    error err;
    uint64_t sum = sum_of(photo), width = turn.transpose ? photo->height : photo->width;
    REQUIRE(orientation_apply(turn, photo, &err));
    REQUIRE(photo->width == width && sum_of(photo) == sum);
}

/* With no model between, the mask is the photo's luma, or its red. */
static mask make_mask(const image *photo, bytes *choices) {
    image_size canvas = take_map_size(choices);
    pixel_format in = {
        TYPE_FP32,      canvas.width,        canvas.height,   take_switch(choices) ? 3 : 1,
        .planar = true, .scale = 1 / 255.0F, .std = {1, 1, 1}};
    in.filter = take_byte(choices) % (RESIZE_NEAREST + 1);
    if (take_switch(choices)) {
        image_size placed = take_map_size(choices);
        in.place = (placement){placed.width, placed.height,
                               ((int32_t)canvas.width - (int32_t)placed.width) / 2,
                               ((int32_t)canvas.height - (int32_t)placed.height) / 2};
    }
    size_t size = sizeof(float) * canvas.width * canvas.height * in.channels;
    void *planes = xmalloc(size);
    tensor t = {TYPE_FP32, {3, {in.channels, canvas.height, canvas.width}}, planes, size};
    mask_format out = {canvas.width,
                       canvas.height,
                       .stride = 1,
                       .min_max = take_switch(choices),
                       .where = placement_undo(in.place, canvas),
                       .filter = in.filter};
    mask m;
    error err;
    REQUIRE(pixels_to_tensor(photo, &in, planes, &err) && pixels_to_mask(&t, &out, &m, &err));
    free(planes);
    return m;
}

static cutout_options take_options(bytes *choices) {
    cutout_options o = {.encoding = take_byte(choices) % (ENCODING_JPEG + 1)};
    o.crop = take_switch(choices);
    o.mask_only = take_switch(choices);
    o.clean = take_switch(choices);
    o.refine = take_switch(choices);
    o.threshold = take_byte(choices);
    o.padding = take_byte(choices);
    o.quality = take_byte(choices) % 101;
    for (size_t i = 0; i < sizeof o.background; i++)
        o.background[i] = take_byte(choices);
    if (take_switch(choices)) o.canvas = take_map_size(choices);
    o.fill = (take_byte(choices) + 1) / 256.0;
    return o;
}

static void check_colours(const image *photo, image_box box, const image *result) {
    for (size_t y = 0; y < box.height; y++)
        for (size_t x = 0; x < box.width; x++) {
            const uint8_t *was = image_pixel(photo, box.x + x, box.y + y);
            const uint8_t *is = image_pixel(result, x, y);
            REQUIRE(is[3] <= was[3] && memcmp(is, is[3] ? was : (uint8_t[3]){0}, 3) == 0);
        }
}

static void add_comment(buffer *file, bytes text) {
    bytes found;
    error err;
    text.size = MIN(text.size, LONGEST_COMMENT);
    REQUIRE(comment_add(file, text, &err) && comment_is_intact(buffer_view(file)));
    REQUIRE(comment_find((bytes){file->data, MIN(file->size, COMMENT_REACH)}, &found));
    REQUIRE(bytes_equal(found, text));
}

static void check_comment(bytes file) {
    bytes text;
    bool is_found = comment_find(file, &text);
    REQUIRE(is_found ? lies_within(text, file) : !comment_is_intact(file));
    REQUIRE(!comment_is_bare_cutout(file) || !is_found);
}

static void check_cutout(image *photo, bytes choices) {
    mask m = make_mask(photo, &choices);
    cutout_options o = take_options(&choices);
    buffer file = {0};
    image result = {0};
    image_box box;
    error err = {0};
    if (cutout_make(photo, &m, &o, &file, &box, &err)) {
        REQUIRE(box.x + box.width <= photo->width && box.y + box.height <= photo->height);
        add_comment(&file, choices);
        REQUIRE(image_decode(buffer_view(&file), (decode_options){0}, &result, &err));
        image_size size = o.canvas.width ? o.canvas : (image_size){box.width, box.height};
        REQUIRE(result.width == size.width && result.height == size.height);
        if (o.encoding == ENCODING_PNG && !o.canvas.width && !o.mask_only && !o.refine &&
            !o.background[3])
            check_colours(photo, box, &result);
    } else {
        REQUIRE(is_explained(&err) && !encoding_check_size(o.encoding, image_size_of(photo), &err));
    }
    image_free(&result);
    image_free(&m.map);
    buffer_free(&file);
}

static void check_file(bytes file, bytes choices) {
    orientation turn = exif_orientation(file);
    if (image_needs_child(file)) decoder_answers(bytes_after(file, MIN(file.size, MAGIC_ROOM)));

    image photo;
    image_size full;
    decode_options how = {.least_side = take_byte(&choices) % 32, .full = &full};
    error err = {0};
    bool counted = image_count_pixels(file, &how.pixels, &err);
    if (counted && how.pixels > MOST_PIXELS) return;
    if (!counted || !image_decode(file, how, &photo, &err)) {
        REQUIRE(is_explained(&err));
        return;
    }
    REQUIRE(photo.channels == 4 && image_area(&photo) > 0);
    REQUIRE((uint64_t)full.width * full.height == how.pixels);
    REQUIRE(how.least_side ? image_area(&photo) <= how.pixels : image_area(&photo) == how.pixels);

    if (take_switch(&choices)) turn = exif_orientation_numbered(take_byte(&choices) % 9);
    check_turning(turn, &photo);
    check_cutout(&photo, choices);
    image_free(&photo);
}

/* libpng would otherwise turn away nearly every mutation. */
static void mend_png_checksums(buffer *file) {
    enum { SIGNATURE = 8, WORD = 4, FRAME = 3 * WORD };
    if (!bytes_start_with(buffer_view(file), bytes_of("\x89PNG"))) return;
    uint32_t word;
    for (size_t at = SIGNATURE, size; at + FRAME <= file->size; at += FRAME + size) {
        memcpy(&word, file->data + at, WORD);
        if ((size = be32toh(word)) > file->size - at - FRAME) return;
        word = htobe32(libdeflate_crc32(0, file->data + at + WORD, WORD + size));
        memcpy(file->data + at + FRAME - WORD + size, &word, WORD);
    }
}

void fuzz_one(bytes input) {
    bytes choices = take_line(&input);
    buffer file = copy_padded(input, 0);
    mend_png_checksums(&file);
    check_comment(buffer_view(&file));
    check_file(buffer_view(&file), choices);
    buffer_free(&file);
}
