/* What an image file is to hold, and in which format. */
#pragma once

#include "image/density.h"

typedef enum image_encoding { ENCODING_PNG, ENCODING_WEBP, ENCODING_JPEG } image_encoding;

/* Fills `row`, which is aligned for whole pixels. Several threads may call it at once. */
typedef void row_painter(const void *context, uint32_t y, uint8_t *row);

typedef struct encode_order {
    image_encoding encoding;
    unsigned quality; /* 1..100, or 0 for 90. PNG ignores it, and WebP at 100 is lossless. */
    unsigned threads; /* the most to use, the caller's included; the file is the same for any */

    image_size size;
    image_density density;
    uint32_t channels; /* 1, 3 or 4; JPEG ignores alpha */
    bool is_deep;      /* samples are of 16 bits, high byte first; only for PNG */
    bytes palette;     /* RGB triples that make a one-channel PNG indexed */
    row_painter *paint;
    const void *context;
} encode_order;
