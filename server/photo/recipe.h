/* How a photo becomes a model's input, and where the mask lies in its output. It is worked out from
 * the model's signature, and its settings override that. For any thread. */
#pragma once

#include "image/pixels.h"
#include "server/models/model.h"

typedef struct recipe {
    size_t input, output;
    bool has_batch_axis;
    pixel_format format; /* a side of 0 follows the photo */
} recipe;

/* Fails, saying why, for a model that does not turn an image into a mask. */
bool recipe_work_out(const model *m, recipe *out, error *err);

pixel_format recipe_format_for(const recipe *r, const image *picture);
/* All but the data. */
tensor recipe_tensor(const recipe *r, const pixel_format *format);

bool recipe_find_mask(const model *m, const pixel_format *fed, const tensor *output,
                      mask_format *out, error *err);
