/* All cores for a lone request, but a core for each request under load. Spreading one run over
 * threads wastes a part of each, and a session's thread count is fixed; so a CPU model that stays
 * backlogged gets single-threaded instances, one for each core, until it has been quiet
 * for a while. */
#pragma once

#include "server/scheduler/deployment.h"

/* Call it after a run that succeeded. */
void per_core_note_run(deployment *d, uint64_t duration);
/* Whether the next run is better given to these than to the model's own instances. */
bool per_core_are_needed(deployment *d);
/* Lets them go if the model has been quiet. Call it now and then. */
void per_core_review(deployment *d);
