/* What becomes of the work that a runner died with. Inference has no side effects, so jobs are
 * simply run again; only one that keeps killing its runner fails. A model that is found to be the
 * cause moves to a runner of its own, where it can hurt no other. Under `auto`, one
 * that a GPU's provider cannot load or keeps crashing on moves to the CPU. */
#pragma once

#include "server/scheduler/deployment.h"

void recover_run(replica *r, blame verdict, const char *how);
void recover_load(replica *r, blame verdict, const char *how);
/* For a load that ended with an error, and no death. */
void recover_failed_load(replica *r, const error *err);
/* The model fails, with all that waits for it. */
void recovery_give_up(deployment *d, const error *err);
void recovery_note_load(deployment *d);
void recovery_note_success(deployment *d);

/* Whether the job must run with nothing beside it, so that another death would prove its guilt. */
bool recovery_isolates(const job *j);
