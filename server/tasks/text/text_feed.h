/* From a text's tokens to a job's inputs. For the thread that is doing the request's work. */
#pragma once

#include "server/scheduler/job.h"
#include "text/tokenizer.h"

/* How long the graph's axis is for a text of so many tokens, and where on it they begin. */
size_t text_fed_length(const text_recipe *rules, size_t tokens);
size_t text_fed_start(const text_recipe *rules, size_t tokens);

/* The most that the inputs of so many texts take, whose fed lengths add up to `length`. */
size_t text_feed_size(const model_info *m, size_t texts, size_t length);
/* Writes the inputs at `room`, in the arena, which the job only borrows. Returns their end. */
char *text_feed(job *j, const encoding *text, char *room);
