/* What lies behind and around the text of an RGBA picture. */
#pragma once

#include "image/image.h"

/* Makes it opaque: over white, black or grey, whichever its outlines show against best. */
void backdrop_add(image *picture);

/* The median colour of its outermost pixels. */
void backdrop_of_border(const image *picture, uint8_t out[3]);
