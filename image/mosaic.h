/* The picture that is put together from a model's answers to a photo's tiles. */
#pragma once

#include "base/tensor.h"
#include "image/encode_order.h"
#include "image/tiling.h"

/* How a tensor holds a tile's picture. */
typedef struct tile_format {
    uint32_t scale;  /* times the tile's sides */
    uint32_t planes; /* 3 or 1 */
    bool planar, bgr;
    float black[3], white[3]; /* in the tensor's order */
    bool range_is_guess;      /* so values far outside it are an error, and not clamped */
} tile_format;

typedef struct mosaic {
    tiling tiling;
    image picture; /* its colours as they look over white, and the photo's alpha */
    bool is_opaque;
    bool keeps_colours; /* tiles give only the brightness */
} mosaic;

/* Lays the RGBA photo over white, which is how its tiles are to be cut. `out` has its `tiling` and
 * `keeps_colours` set. Release its picture with image_free(), also after a failure. */
bool mosaic_begin(image *photo, uint32_t scale, mosaic *out, error *err);
/* Tiles must come in their order, and the tensor must be as large as the format says. */
bool mosaic_add(mosaic *m, size_t index, const tensor *t, const tile_format *f, error *err);
/* Of the order, give the encoding, quality, threads and density. An opaque photo's file has no
 * alpha. */
bool mosaic_encode(const mosaic *m, encode_order order, buffer *out, error *err);
