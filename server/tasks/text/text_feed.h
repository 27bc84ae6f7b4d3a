/* From a text to its tokens, and from those to a job's inputs. For the thread that is doing the
 * request's work. */
#pragma once

#include "server/inference/request.h"
#include "server/tasks/text/order.h"
#include "text/tokenizer.h"

/* The tokens stay charged to the request. Their offsets count the prefix. */
bool text_encode(request *r, const text_order *order, bytes prefix, const text_item *item,
                 encoding *out, error *err);
/* The same with no limit, for showing the tokens. */
bool text_encode_whole(request *r, bytes prefix, bytes text, bool with_template, encoding *out,
                       error *err);
/* How many of a text's first tokens are the template's and the prefix's. */
bool text_count_prefix(request *r, bytes prefix, size_t *out, error *err);

/* How long the graph's axis is for a text of so many tokens, and where on it they begin. */
size_t text_fed_length(const text_recipe *rules, size_t tokens);
size_t text_fed_start(const text_recipe *rules, size_t tokens);

/* The most that the inputs of so many texts take, whose fed lengths add up to `length`. */
size_t text_feed_size(const model_info *m, size_t texts, size_t length);
/* Writes the inputs at `room`, in the arena, which the job only borrows. Returns their end. */
char *text_feed(job *j, const encoding *text, char *room);
