/* From image files to a model's input and, for a task, on to a finished result. It knows no
 * protocol. Each photo is a step of its own, and waits undecoded until there is room for it. */
#pragma once

#include "server/inference/request.h"
#include "server/tasks/vision/photo_input.h"

void photo_start(request *r, const photo_order *order, request_step *next);
/* For `next`, which may take the data away. */
result *photo_result(request *r);

/* Whether the job's image input is a BYTES tensor of files, and not yet pixels. */
bool photo_is_encoded(const job *j);
/* Puts their pixels in its place. */
void photo_decode_input(request *r, request_step *next);
