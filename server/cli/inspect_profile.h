/* What --profile adds to the report of `inferd inspect`. It runs the loop. */
#pragma once

#include "server/inference/request.h"

/* A section of text, or the member "profile" after a comma. A pipeline's has each of its steps. If
 * a model cannot be profiled, that is logged, and the result is false. */
bool inspect_profile_put(buffer *out, request_core *core, model *m);
