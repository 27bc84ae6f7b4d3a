/* Shares out what a run has given, and has its jobs run again singly if it cannot. */
#pragma once

#include "server/scheduler/deployment.h"

/* One of `o` and `err` is NULL. */
void run_end(replica *r, outcome *o, const error *err);
