/* The task `ocr` on a pipeline: a photo is decoded, its lines are found, they are read, and they
 * are put in order. Several photos go one after another, since the lines of one fill the device. */
#pragma once

#include "server/tasks/vision/photo_input.h"
#include "server/tasks/vision/result_list.h"

/* `order` and `out` must last as long as the request. */
void ocr_start(request *r, const photo_order *order, result *out, request_step *next);
/* The same for the files of `out`. A bad one fails alone. */
void ocr_start_list(request *r, const photo_order *order, result_list *out, request_step *next);
