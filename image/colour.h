/* Brings decoded pixels, four bytes each, to RGBA in sRGB. */
#pragma once

#include "image/image.h"

typedef enum colour_model {
    COLOUR_GREY, /* as RGBA, with three equal samples */
    COLOUR_RGB,  /* as RGBA */
    COLOUR_CMYK,
    COLOUR_CMYK_INVERTED, /* 0 is full ink */
    COLOUR_LAB,           /* CIE's under D50, with 128 added to a and b; it needs no profile */
} colour_model;

typedef struct colour_converter colour_converter;

/* An ICC profile that is empty, damaged or made for another model is ignored. */
colour_converter *colour_converter_create(colour_model model, bytes icc_profile);
/* Works in place, and costs nothing if the pixels are sRGB already. */
void colour_convert(const colour_converter *c, image *picture);
/* Accepts NULL. */
void colour_converter_destroy(colour_converter *c);

/* All three steps, for a picture that is whole. */
void colour_convert_once(colour_model model, bytes icc_profile, image *picture);

/* From RGBA whose colours are multiplied by alpha to straight alpha. */
void colour_unpremultiply(image *picture);
