/* What decode.c asks of a file format. To add one, write decode_NAME.c and list it in decode.c; or,
 * unless its library is as well tried as libpng, write decoder/NAME.c and list it there too. */
#pragma once

#include "image/density.h"

/* What a file starts with. A dot matches any byte. */
#define MAGIC(literal) {literal, sizeof(literal) - 1}

typedef struct decoding {
    uint32_t least_side;   /* as in decode_options */
    image picture;         /* starts zeroed, and the caller frees it even after a failure */
    image_size full;       /* set only if the picture is smaller than the photo */
    image_density density; /* of the upright photo */
} decoding;

typedef struct image_format {
    const char *name;
    bytes magic[4];
    size_t bytes_per_pixel; /* as image_decode_bytes_per_pixel() */
    bool in_child;
    /* As image_count_pixels() and image_decode(), for a file that has the magic. NULL if the
     * format is the child's, or only named. */
    bool (*count_pixels)(bytes file, uint64_t *out, error *err);
    bool (*decode)(bytes file, decoding *d, error *err);
} image_format;

extern const image_format format_jpeg, format_png, format_webp;

/* The two ways for a file to be broken, worded alike for all formats. Both yield false. */
static inline bool format_truncated(const image_format *format, error *err) {
    return error_set(err, ERR_INVALID, "the %s image is truncated; send the whole file",
                     format->name);
}

static inline bool format_damaged(const image_format *format, const char *how, error *err) {
    return error_set(err, ERR_INVALID, "the %s image is damaged: %s", format->name, how);
}
