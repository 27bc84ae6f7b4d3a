/* A shortcut for grey profiles and for RGB ones made of curves and a matrix, such as a phone's
 * Display P3. There each channel adds its own light whatever the others hold, so three look-ups and
 * a sum do what takes Little CMS several times as long as decoding the picture. */
#pragma once

#include <lcms2.h>

#include "base/util.h"

typedef struct colour_table colour_table;

/* NULL if the profile is of another kind, or unsound. Release with free(). */
colour_table *colour_table_create(cmsHPROFILE profile);
/* Converts RGBA pixels to sRGB, and leaves their alpha. */
void colour_table_apply(const colour_table *table, uint8_t *pixels, size_t count);
