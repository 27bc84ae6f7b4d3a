/* Writes image files from rows that are painted on demand, so that they are never stored whole. */
#pragma once

#include "image/image.h"

typedef enum image_encoding { ENCODING_PNG, ENCODING_WEBP, ENCODING_JPEG } image_encoding;

/* Such as "image/png". */
const char *encoding_media_type(image_encoding encoding);
/* Fails if the format cannot hold a picture this large. */
bool encoding_check_size(image_encoding encoding, image_size size, error *err);

/* Fills `row`, which is aligned for whole pixels. Several threads may call it at once. */
typedef void row_painter(const void *context, uint32_t y, uint8_t *row);

typedef struct encode_order {
    image_encoding encoding;
    unsigned quality; /* 1..100, or 0 for 90. PNG ignores it, and WebP at 100 is lossless. */
    unsigned threads; /* the most to use, the caller's included; the file is the same for any */

    image_size size;
    uint32_t channels; /* 1 or 4; JPEG ignores alpha */
    bytes palette;     /* RGB triples that make a one-channel PNG indexed */
    row_painter *paint;
    const void *context;
} encode_order;

/* Appends the file. After a failure, `out` holds what it held before. */
bool encode(const encode_order *order, buffer *out, error *err);
