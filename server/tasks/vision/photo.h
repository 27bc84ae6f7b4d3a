/* From image files to a model's input and, for a task, on to a finished result. It knows no HTTP.
 * Both ways in take the task's state for themselves, and wait for room in `pixels` to decode. */
#pragma once

#include "server/inference/request.h"
#include "server/tasks/vision/result.h"

typedef struct photo_order {
    image_task what;
    bytes file; /* must outlive the task */
    photo_options options;
} photo_order;

void photo_start(task *t, const photo_order *order, budget *pixels, task_step *next);
/* For `next`, which may take the data away. */
result *photo_result(task *t);

/* Whether the job's image input is a BYTES tensor of files, and not yet pixels. */
bool photo_is_encoded(const job *j);
/* Puts their pixels in its place. */
void photo_decode_input(task *t, budget *pixels, task_step *next);
