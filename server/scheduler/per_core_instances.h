/* All cores for a lone request, but a core for each request under load. Spreading one run over
 * threads wastes a part of each, and a session's thread count is fixed; so a CPU model that stays
 * backlogged gets single-threaded instances, one for each core, until it has been quiet
 * for a while. */
#pragma once

#include "server/models/model.h"

/* Call it after a run that succeeded. */
void per_core_note_run(model *m, uint64_t duration);
/* Whether the next run is better given to these than to the model's own instances. */
bool per_core_are_needed(model *m);
/* Whether to keep it. */
bool per_core_are_wanted(const model *m);
