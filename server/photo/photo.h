/* From an image file to a finished result: decode, run the model, encode. It knows no HTTP. */
#pragma once

#include "config/model_settings.h"
#include "server/task.h"

typedef struct photo_order {
    image_task what;
    bytes file; /* must outlive the task */
} photo_order;

/* Takes the task's state for itself, and waits for room in `pixels` before it decodes. */
void photo_start(task *t, const photo_order *order, budget *pixels, task_step *next);
/* For `next`. The caller frees it. */
buffer photo_take_result(task *t);
