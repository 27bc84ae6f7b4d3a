/* Keeps a worker's session fit to run, and knows which paths it may take. It tells the front of
 * each change over the worker's socket, and is the worker's thread's.
 *
 * Where a failed run can spoil the next, the session is made anew. That costs a load, so a stream
 * of bad requests would leave no time for good ones. When renewals come too fast, the session runs
 * inputs whose answer is known instead, which has every convolution plan again; it goes on only if
 * it gives that answer, and is renewed once that is affordable. */
#pragma once

#include "engine/binding_cache.h"

typedef struct executor executor;

executor *executor_create(const engine *e, session *s, int socket);
/* Releases the buffers, and then unloads the session. */
void executor_destroy(executor *x);
bool executor_load(executor *x, run_path best, error *err);

session *executor_session(const executor *x);
binding_cache *executor_cache(const executor *x);

/* The best path that may be taken. It never rises. */
run_path executor_ceiling(const executor *x);
void executor_limit(executor *x, run_path best);
/* Gives up a path, and those that build on it. */
void executor_drop(executor *x, run_path failed, const error *why);
/* Until the worker's next answer, a death or a hang is laid to this path. */
void executor_announce(const executor *x, run_path proving);

/* Call it before each run that may follow a failed one. It may empty the cache. */
bool executor_prepare(executor *x, error *err);
/* Keeps a plain run's inputs and answer to check the session with, if it has need of them. */
void executor_note_answer(executor *x, const feed *f, const tensor *outputs);
/* Call it when the work on a message has ended. */
void executor_settle(executor *x);

/* Whether a renewal was put off, and can be had now. */
bool executor_wants_renewal(const executor *x);
bool executor_renew(executor *x, error *err);
/* Why it has no session any more, or NULL. */
const error *executor_failure(const executor *x);
