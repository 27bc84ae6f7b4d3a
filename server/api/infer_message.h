/* The protocol's inference request and response, as JSON and binary data. For any thread. */
#pragma once

#include "base/json_read.h"
#include "server/api/body.h"
#include "server/protocol/inference.h"

/* Fills the job. Its inputs may point into the body's binary part, but not into the text. */
bool inference_read(inference *i, body *b, error *err);

/* The reply takes at most so many bytes beside what it borrows. The cost is for request_do(). */
size_t inference_most_bytes(const inference *i);
size_t inference_writing_cost(const inference *i);
bool inference_write(const inference *i, reply *out, error *err);

/* For infer_read.c: one element of "inputs", and a body that is nothing but one tensor. Both
 * cut what they use off `binary`. */
bool input_read(json_reader *r, bytes *binary, inference *i);
bool input_read_raw(bytes *binary, inference *i, error *err);
