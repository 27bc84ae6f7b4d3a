/* `inferd inspect --profile`: where a model's time goes. For the loop, which it runs. */
#pragma once

#include "server/optimize/samples.h"

/* `samples` are of a model that has a graph, and are not yet fed. Puts a table in `out`, or a JSON
 * object if the options ask for that. */
bool profile_run(sample_set *samples, buffer *out, error *err);
