/* Where a picture has marks that may be print: sharp edges, both across and down. It errs towards
 * finding them, so that what has none surely holds no text. */
#pragma once

#include "image/placement.h"
#include "image/rectangle.h"

/* The bounds of the marks in an opaque RGBA picture that none of `known` covers; empty if there are
 * none. It looks at every `step`th pixel, and allocates a byte for 64 of those. */
bool ink_find(const image *picture, uint32_t step, const rectangle *known, size_t count,
              region *out, error *err);
