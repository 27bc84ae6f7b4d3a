/* How a photo of a given size becomes a model's input. For any thread. */
#pragma once

#include "image/pixels.h"
#include "server/scheduler/job.h"

pixel_format canvas_for(const model_info *m, image_size photo);
/* The longest that either side of a photo is made on the way, or 0 if that depends on the photo. */
uint32_t canvas_least_side(const model_info *m);
/* The most that the model's inputs take for a photo of so many pixels, whatever its sides. */
uint64_t canvas_most_bytes(const model_info *m, uint64_t pixels);
/* Whether two photos can lie in one tensor. */
bool canvas_can_share(const model_info *m, const pixel_format *a, const pixel_format *b);
/* All but the data. */
tensor canvas_tensor(const model_info *m, const pixel_format *format, size_t photos);

/* Gives the job one picture as its model's input. */
bool canvas_feed(job *j, const image *picture, const pixel_format *format, error *err);
/* Gives the job the inputs that some detectors take beside the pixels, unless it has them. */
bool canvas_add_companions(job *j, const pixel_format *format, size_t photos, error *err);

resize_filter filter_of(image_filter filter);
