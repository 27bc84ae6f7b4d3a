/* Turns a file's bytes into a picture. The bytes decide the format, never a name.
 *
 * JPEG, PNG and WebP are decoded in this process. BMP, GIF, TIFF, HEIC and AVIF go to
 * inferd-decoder, a confined child that lies beside the running program and lives for one call.
 * Of an animation or a file with several pages, the first picture counts. */
#pragma once

#include "base/error.h"
#include "image/density.h"

/* Whether it starts as an image does, even one of a format that is refused. */
bool image_is_recognised(bytes file);

/* Whether the calls below would start a child for this file, and block until it ends. */
bool image_needs_child(bytes file);

/* Whether its format has no transparency. */
bool image_is_opaque(bytes file);

/* Whether it is a TIFF with more pages than the one that is decoded. Previews and masks are none.
 */
bool image_has_more_pages(bytes file);

/* Reads only the header, and allocates nothing that the size decides. */
bool image_count_pixels(bytes file, uint64_t *out, error *err);

typedef struct decode_options {
    /* What image_count_pixels() gave, or 0 to have it counted again. It sets a child's limits, and
     * no larger picture is taken from one. */
    uint64_t pixels;
    /* Unless 0, the picture is wanted only to be resized so that neither side is longer than this.
     * A large JPEG then comes at a half, a quarter or an eighth of its size, which is quicker. */
    uint32_t least_side;
    /* Unless NULL, it gets that of the upright photo, for encode_order. */
    image_density *density;
    /* Unless NULL, it gets the upright size of the photo, however small the picture is. */
    image_size *full;
} decode_options;

/* Gives RGBA in sRGB, turned upright. Check image_count_pixels() against a limit first. */
bool image_decode(bytes file, decode_options options, image *out, error *err);

/* The most that decoding this file holds at once, the result and a child's memory included. */
size_t image_decode_bytes_per_pixel(bytes file);
