/* A thread that owns one session from its creation to its release, and serves it over a socket of
 * its own until that closes. These functions are for the runner's main thread. */
#pragma once

#include "engine/engine.h"

typedef struct worker worker;

/* `order` is the rest of a MSG_LOAD, from the model's name on. Takes over `socket` if it succeeds.
 */
worker *worker_start(const engine *e, int socket, message *order, error *err);

/* Interrupts the run with this number, whether it has begun or is still on its way. */
void worker_cancel(worker *w, uint64_t run);
/* Interrupts whatever it does, and has it end. */
void worker_stop(worker *w);

bool worker_has_ended(worker *w);
/* Waits for the thread, and frees the worker. */
void worker_join(worker *w);
