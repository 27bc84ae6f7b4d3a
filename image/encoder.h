/* What encode.c asks of a file format. To add one, write encode_NAME.c and list it in encode.c. */
#pragma once

#include "image/encode_order.h"

typedef struct encoder {
    const char *name, *media_type;
    uint32_t max_side;
    /* The size has been checked, and the quality is in 1..100. A failure may leave half a file. */
    bool (*encode)(const encode_order *order, buffer *out, error *err);
} encoder;

extern const encoder encoder_png, encoder_webp, encoder_jpeg;
