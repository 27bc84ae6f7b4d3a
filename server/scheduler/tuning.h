/* Has a model's instances on a GPU prove the best path for its shapes, and remembers what failed.
 * The runner does the proving; the front decides when, and outlives a runner that dies of it. A
 * path that has failed on a device is never tried there again, until the model is loaded anew. */
#pragma once

#include "server/scheduler/deployment.h"

/* For a site that the model is being placed on. */
void tuning_init(const deployment *d, site *where);
/* Tunes the batch sizes up to `rows`, and then makes the model ready. */
void tuning_start(deployment *d, int64_t rows);
/* Gives an idle instance that needs tuning its next shape. Unless it asked for one, that is only
 * while no request waits. */
void tuning_go_on(deployment *d);

/* For a model that must be warmed up again. */
void tuning_stop(deployment *d);

/* The replica has a new session, with no tuned shapes. */
void tuning_restart(replica *r);
void tuning_note_result(replica *r, run_path path, const char *why);
void tuning_drop(deployment *d, site *where, run_path failed, const char *why);

/* Returns whether the runner's death is laid to a path that was on trial, and not to the model. */
bool tuning_takes_blame(replica *r, instance_state was, blame verdict, const char *how);

/* Why the site's path is the one that it is. It may quote names from the model's file. */
const char *tuning_reason(const site *where);
/* Says in the log how it runs on each device that is not the CPU. */
void tuning_announce(const deployment *d);
