/* How a photo of a given size becomes a model's input. For any thread. */
#pragma once

#include "image/pixels.h"
#include "server/models/model.h"

pixel_format canvas_for(const model *m, image_size photo);
/* The longest that either side of a photo is made on the way, or 0 if that depends on the photo. */
uint32_t canvas_least_side(const model *m);
/* All but the data. */
tensor canvas_tensor(const model *m, const pixel_format *format, size_t photos);

/* Gives the job the inputs that some detectors take beside the pixels, unless it has them. */
bool canvas_add_companions(job *j, const pixel_format *format, size_t photos, error *err);

resize_filter filter_of(image_filter filter);
