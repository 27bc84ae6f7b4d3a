/* What decode.c asks of a file format. To add one, write decode_NAME.c and list it in decode.c. */
#pragma once

#include "image/image.h"

/* What a file starts with. A dot matches any byte. */
#define MAGIC(literal) {literal, sizeof(literal) - 1}

typedef struct image_format {
    const char *name;
    bytes magic[4];
    /* As image_count_pixels() and image_decode(), for a file that has the magic. `out` starts
     * zeroed, and the caller frees it even after a failure. NULL if the format is only named. */
    bool (*count_pixels)(bytes file, uint64_t *out, error *err);
    bool (*decode)(bytes file, image *out, error *err);
} image_format;

extern const image_format format_jpeg, format_png;

/* The two ways for a file to be broken, worded alike for all formats. Both yield false. */
static inline bool format_truncated(const image_format *format, error *err) {
    return error_set(err, ERR_INVALID, "the %s image is truncated; send the whole file",
                     format->name);
}

static inline bool format_damaged(const image_format *format, const char *how, error *err) {
    return error_set(err, ERR_INVALID, "the %s image is damaged: %s", format->name, how);
}
