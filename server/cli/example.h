/* A request that a model accepts, as lines for a shell. */
#pragma once

#include "server/models/model.h"

void example_put_request(buffer *out, const model *m, const char *origin);
