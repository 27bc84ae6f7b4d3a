/* From texts to a model's inputs, and on to vectors, scores or entities. It knows no protocol.
 * Each text is a job, so it can share a run with any other request's. A list is sorted by length,
 * and runs a group at a time, so that others get the model in between. */
#pragma once

#include "server/inference/request.h"
#include "server/tasks/text/order.h"

/* For a request that has its model, and once for each. The order must last until the request is
 * freed, and its texts for as long as entities are read. If one text fails, the request does. */
void texts_start(request *r, const text_order *order, request_step *next);
/* For `next`. It is the request's, and is charged to it. */
const text_result *texts_result(const request *r);
/* Frees it early, since a request lasts until its reply has been read. */
void texts_drop_result(request *r);
