/* A text task's result as inferd's own routes and commands print it. For any thread. */
#pragma once

#include "server/tasks/text/order.h"

/* The member "embedding", "classes" or "entities" of one item. `top` limits the classes, unless it
 * is 0. */
void text_json_put(buffer *out, const model_info *m, text_task task, const text_result *r,
                   size_t item, size_t top);
/* With this much room, that does not grow its buffer. */
size_t text_json_most(const model_info *m, text_task task, const text_result *r, size_t item,
                      size_t top);

void text_json_put_score(buffer *out, float score);
/* A class's name, or else its number, as a JSON string. */
void text_json_put_label(buffer *out, const model_info *m, size_t index);
/* The places of the `wanted` highest of `count` scores, best first. The caller frees them. */
size_t *text_rank(const float *scores, size_t count, size_t wanted);
