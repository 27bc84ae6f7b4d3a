/* What inferd-decoder asks of a file format. The process ends after one file, so a reader need not
 * release what it takes. */
#pragma once

#include "image/format.h"

typedef struct reading {
    const image_format *format; /* has only its name */
    bytes file;
    uint64_t most_pixels; /* 0 if only the size is wanted */
    image picture;        /* RGBA in sRGB, upright */
    image_density density;
} reading;

typedef struct reader {
    /* Loads what the library would otherwise load once it no longer may. Can be NULL. */
    void (*prepare)(void);
    /* Sets the picture's width and height from the header. */
    bool (*open)(reading *r, error *err);
    /* Follows open(). */
    bool (*decode)(reading *r, error *err);
} reader;

extern const reader reader_bmp, reader_gif, reader_tiff, reader_heif;
