/* Decodes in a child process, which may crash, hang or lie without harm to this one. The call
 * blocks until the child has ended and been reaped. */
#pragma once

#include "image/density.h"

typedef struct child_order {
    const char *program, *format;
    bytes file;
    uint64_t pixels;        /* the most that the picture may have; 0 to read only its header */
    uint64_t timeout;       /* from start to end */
    image_density *density; /* unless NULL, it gets the picture's */
} child_order;

/* For the decoder beside the running program, with ample time for that many pixels. */
child_order child_order_for(const char *format, bytes file, uint64_t pixels);

/* If only the header was asked for, `out` gets a size and no pixels. It starts zeroed, and the
 * caller frees it even after a failure. */
bool child_decode(const child_order *order, image *out, error *err);
