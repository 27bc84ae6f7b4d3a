/* What passes between child.c and the decoder that it starts.
 *
 *     inferd-decoder FORMAT PIXELS SECONDS < file > answer
 *
 * With PIXELS at 0 the decoder reads only the header. Otherwise it decodes a picture of no more
 * than that. It answers with a `child_answer` and, if it has decoded, the RGBA pixels. */
#pragma once

#include "base/error.h"
#include "image/density.h"

#define DECODER_PROGRAM "inferd-decoder"

typedef struct child_answer {
    uint32_t width, height;
    uint32_t failure; /* an error_kind */
    char cause[256];
    image_density density;
} child_answer;
