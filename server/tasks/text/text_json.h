/* A text task's result as the routes and commands print it. For any thread. */
#pragma once

#include "server/tasks/text/order.h"

/* The member "embedding", "classes" or "entities" of one item. `top` limits the classes, unless it
 * is 0. */
void text_json_put(buffer *out, const model_info *m, text_task task, const text_result *r,
                   size_t item, size_t top);
/* With this much room, that does not grow its buffer. */
size_t text_json_most(const model_info *m, text_task task, const text_result *r, size_t item,
                      size_t top);

/* How a dialect spells a ranked document. */
typedef struct ranking_style {
    const char *score;                    /* the member's name */
    const char *before_text, *after_text; /* NULL if the text is left out */
} ranking_style;

/* A list of the `top` best documents, or of all if that is 0; and the room that it needs. */
void text_json_put_ranking(buffer *out, const text_order *order, const text_result *r, size_t top,
                           ranking_style style);
size_t text_json_most_ranking(const text_order *order, ranking_style style);

/* The places of the `wanted` highest of `count` scores, best first. The caller frees them. */
size_t *text_rank(const float *scores, size_t count, size_t wanted);
