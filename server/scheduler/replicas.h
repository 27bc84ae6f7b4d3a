/* Adds, moves and retires a model's instances. */
#pragma once

#include "server/scheduler/deployment.h"

/* Puts the model's usual number of instances on a device, and starts to load them. */
void replicas_place(deployment *d, device *on);
/* Adds one for as long as the others are stuck, unless there are enough spares already. */
void replicas_add_spare(deployment *d);
void replicas_add_per_core(deployment *d, size_t count);
/* For a spare that could not be loaded: no other is tried until the need has passed. */
void replicas_give_up_spare(replica *r);
/* Gives the model a runner of its own there. Its replicas there must not be running. */
void replicas_move_apart(deployment *d, site *where);

/* A retired replica takes no more work, and is unloaded once its run has ended. */
void replicas_retire_all(deployment *d);
bool replicas_overrun(const deployment *d);
/* Frees what is retired or no longer needed. Never call it from an instance's event. */
void replicas_clean_up(deployment *d);

/* For shutting down: first this, and then, once the runners are gone, the other. */
void replicas_stop_runners(deployment *d);
void replicas_free(deployment *d);
