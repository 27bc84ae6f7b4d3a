/* The task `transform`: a photo goes through an image-to-image model in tiles, a few at a time, so
 * that the request holds only those, the photo and the result. */
#pragma once

#include "server/inference/request.h"
#include "server/tasks/vision/photo_input.h"

/* The one file of `in` has been measured. It and `out` must last as long as the request. */
void transform_start(request *r, const photo_input *in, result *out, request_step *next);
