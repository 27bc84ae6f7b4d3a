/* An input whose data comes as a list of values. `c` may be NULL. For any thread. */
#pragma once

#include "inference.pb-c.h"
#include "server/protocol/input.h"

bool typed_contents_are_empty(const Inference__InferTensorContents *c);
/* Refuses a value that the input's type cannot hold, where Triton would cut it. */
bool typed_contents_read(input *in, const Inference__InferTensorContents *c, error *err);
