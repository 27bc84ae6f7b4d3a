/* Finished files from a photo and a model's mask, which is stretched to the photo's size. */
#pragma once

#include "base/error.h"
#include "image/image.h"

/* Appends an RGBA PNG: the photo's colours, with the mask times the photo's own alpha as straight
 * alpha, and fully hidden pixels zeroed. Overwrites and may move the pixels of the photo, which
 * keeps its size and must still be freed. */
bool cutout_png(image *photo, const image *mask, buffer *out, error *err);

/* Appends an 8-bit grey PNG of the mask at the given size. */
bool cutout_mask_png(const image *mask, uint32_t width, uint32_t height, buffer *out, error *err);
