/* Options for an execution provider. inferd passes on any key, except a few that it refuses. A key
 * may be meant for one provider only, as in "cuda.use_tf32". */
#pragma once

#include "base/hardware.h"
#include "base/pairs.h"

/* Also turns sizes with units into plain numbers. */
bool provider_options_check(pair_list *given, error *err);

/* Sets in `out` those that apply to `provider`, without their prefix. */
void provider_options_select(const pair_list *given, provider_id provider, pair_list *out);
