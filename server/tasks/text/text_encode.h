/* From a text to its tokens, as the request's model wants them. For the thread that is doing the
 * request's work, unless noted. */
#pragma once

#include "server/inference/request.h"
#include "server/tasks/text/order.h"
#include "text/tokenizer.h"

/* Moves `*end` past the items of one more step, and gives its cost for request_do(). On the loop.
 */
size_t text_encode_plan_step(const text_order *order, bytes prefix, size_t *end);

/* The tokens stay charged to the request. Their offsets count the prefix. `query` is NULL, or is
 * shared by items that have one first text, and then stays charged too. */
bool text_encode(request *r, const text_order *order, bytes prefix, const text_item *item,
                 piece_cache *query, encoding *out, error *err);
/* The same with no limit, for showing the tokens. */
bool text_encode_whole(request *r, bytes prefix, bytes text, bool with_template, encoding *out,
                       error *err);
/* How many of a text's first tokens are the template's and the prefix's. */
bool text_count_prefix(request *r, bytes prefix, size_t *out, error *err);
