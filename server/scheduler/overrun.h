/* Keeps a run that hangs from making others miss their deadlines. A hang cannot be told from slow
 * work until the deadline, and by then those who came just after it have no time left. So a run
 * that has used a quarter of --timeout is treated as doubtful: it stops counting against its
 * device, is split if it is a batch, and gets its model a spare instance if requests wait behind
 * it. */
#pragma once

#include "server/scheduler/scheduler.h"

/* Call it when a run starts. */
void overrun_watch(scheduler *s);
