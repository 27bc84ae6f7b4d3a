/* A request that a model accepts, as lines for a shell. */
#pragma once

#include "config/model_info.h"

void example_put_request(buffer *out, const model_info *m, const char *origin);
