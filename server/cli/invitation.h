/* What a server that is ready tells the person who started it: a request for each model. */
#pragma once

#include "server/models/registry.h"

/* Only at a terminal, or if a model was named from the repository. It goes to standard error, in
 * turn with the log, and waits for no reader. */
void invitation_print(const registry *reg, unsigned port);
