/* Cuts a photo into the overlapping tiles that an image-to-image model takes.
 *
 * A model sees too little near a tile's edge, so a margin of each is thrown away. Beyond that,
 * neighbours fade into each other, which hides what differs between whole tiles, as it does after
 * instance normalisation. Tiles end where the photo does, so its own edges look as in one run. */
#pragma once

#include "image/image.h"

typedef struct tile_terms {
    image_size fixed;  /* a side is 0 if the model takes any */
    uint32_t longest;  /* of such a side */
    uint32_t multiple; /* the photo is padded to this, and tiles start at it */
    uint32_t margin;   /* 0 for one that suits the tile */
    bool always_pads;  /* a free side that is a multiple already goes on to the next */
    bool reflects;     /* padding does not repeat the last pixel */
} tile_terms;

typedef struct tile_axis {
    uint32_t padded; /* the photo's length */
    uint32_t tile, count, step;
    uint32_t margin, fade;
} tile_axis;

/* Tiles are counted row by row. */
typedef struct tiling {
    tile_axis across, down;
    bool reflects;
} tiling;

/* Along one axis of the photo, a tile that lies at `start` gives the pixels from `first` to `end`.
 * It shares the first `fade_in` and the last `fade_out` of them with its neighbours. */
typedef struct tile_span {
    uint32_t start, first, end, fade_in, fade_out;
} tile_span;

tiling tiling_plan(image_size photo, const tile_terms *terms);
/* No photo's tiles are larger. */
image_size tiling_largest_tile(const tile_terms *terms);
tile_span tiling_span(const tile_axis *a, uint32_t index);

/* Fills `tile`, which has the tile's size, from an RGBA photo, and makes it opaque. Past its right
 * and lower edges the photo goes on as its mirror image. */
void tiling_cut(const tiling *t, const image *photo, size_t index, image *tile);

static inline size_t tiling_count(const tiling *t) {
    return (size_t)t->across.count * t->down.count;
}

static inline image_size tiling_tile_size(const tiling *t) {
    return (image_size){t->across.tile, t->down.tile};
}
