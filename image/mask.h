/* A model's opinion of where the subject is, at the model's own resolution. */
#pragma once

#include "image/resize.h"

typedef struct mask {
    image map; /* grey: 255 is the subject. Release it with image_free(). */
    projection where;
    resize_filter filter; /* for stretching it over the photo */
} mask;

/* Creates a grey picture of the photo's size, with 0 wherever the model did not look. */
bool mask_project(const mask *m, image_size photo, image *out, error *err);

/* rembg's post-process, for a grey picture: removes specks, smooths the outline, and makes
 * every pixel 0 or 255. The pixels move. */
bool mask_clean(image *alpha, error *err);
