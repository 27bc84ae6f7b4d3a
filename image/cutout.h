/* Finished files from a photo and a model's mask. */
#pragma once

#include "image/encode.h"
#include "image/mask.h"

/* Zeroed, they ask for a transparent PNG of the whole photo, made on the calling thread. */
typedef struct cutout_options {
    image_encoding encoding;
    unsigned quality, threads; /* as in encode_order */
    image_density density;
    uint8_t background[4]; /* RGBA, laid under the subject. A JPEG has white under that. */

    /* The box holds every pixel whose alpha, before any background, is above `threshold`. It grows
     * by `padding` on each side as far as the photo goes. With no subject it is the whole photo. */
    bool crop;
    uint8_t threshold;
    uint32_t padding;

    /* Unless zeroed, the file has this size. The box, without padding, lies in its middle, resized
     * in proportion to span `fill` of its width or its height, and no more of the other. */
    image_size canvas;
    double fill;

    bool mask_only; /* a grey picture of the mask, without the photo's own alpha or a background */
    bool clean;     /* mask_clean(), before any refining */
    bool refine;    /* fit the edge to the photo, and take the old background's colour out of it */
} cutout_options;

/* Appends the photo's colours, with the mask times the photo's own alpha as straight alpha, and
 * fully hidden pixels zeroed. `box` gets the part of the photo that the file shows.
 *
 * Only `refine` writes to the photo. With `mask_only` and without `refine`, only its size is read,
 * and its pixels may be NULL. */
bool cutout_make(image *photo, const mask *m, const cutout_options *options, buffer *out,
                 image_box *box, error *err);

/* The most memory that cutout_make() takes beside the photo, the file included. Each thread adds
 * about 2 MiB. */
uint64_t cutout_memory(uint64_t pixels, const cutout_options *options);
