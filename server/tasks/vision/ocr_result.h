/* The reply of the task `ocr`. For the thread that is doing the request's work. */
#pragma once

#include "image/rectangle.h"
#include "server/tasks/vision/ctc.h"
#include "server/tasks/vision/result.h"

typedef struct text_line {
    rectangle box; /* on the photo; its angle is the way that it reads */
    reading reading;
} text_line;

/* Of lines that are in their order, and whose readings lie in `text`. */
bool ocr_result_write(const text_line *lines, size_t count, const charged_buffer *text,
                      image_size photo, result *out, error *err);
