/* The pixels of an open TIFF file. */
#pragma once

#include <tiffio.h>

#include "image/image.h"
#include "image/tiff_tags.h"

typedef enum tiff_outcome {
    TIFF_READ,
    TIFF_DAMAGED,
    TIFF_TOO_ODD,
    TIFF_TOO_BRIGHT,
    TIFF_NO_MEMORY
} tiff_outcome;

/* Fills a picture of the file's size with RGBA in sRGB, not yet turned upright. */
tiff_outcome tiff_read_pixels(TIFF *tiff, tiff_directory tags, image *picture);
