/* One loaded model. All but creating, interrupting and destroying it is for one worker thread. */
#pragma once

#include "base/signature.h"
#include "engine/engine.h"
#include "engine/feed.h"

typedef struct session session;

/* It borrows `path` and `provider_options`. */
session *session_create(const engine *e, const char *path, const pair_list *provider_options,
                        error *err);
/* It must be unloaded. */
void session_destroy(session *s);

/* Only a session that `captures` can make graphs. ERR_UNSUPPORTED means that the fault may be the
 * device's, and not the model's. It may be loaded again, and then keeps its signature. */
bool session_load(session *s, bool captures, error *err);
/* Accepts a session that is not loaded. Whatever was allocated from it must be released first. */
void session_unload(session *s);

const signature *session_signature(const session *s);
node_count session_placement(const session *s);
bool session_captures(const session *s);
OrtSession *session_handle(const session *s);
/* Host memory that the device copies from quickest. The caller has entered the device. */
OrtAllocator *session_staging(session *s);

/* Blocks. An output that is not NULL is written in place; the caller releases all of them. Adds the
 * time that it takes to `times`. */
bool session_run(session *s, const feed *f, OrtValue **outputs, run_times *times, error *err);
/* The caller has entered the device. `graph` is NULL for an ordinary run; else the first run with
 * it captures, and the others replay. */
bool session_run_bound(session *s, OrtIoBinding *io, OrtRunOptions *graph, error *err);
/* The options of a graph whose number the session has never used. The caller releases them. */
bool session_new_graph(session *s, OrtRunOptions **out, error *err);
size_t session_graph_count(const session *s);
/* Of the runs that were no replays. */
uint64_t session_run_count(const session *s);

/* Whether a failed run may have left something behind that makes the next answer wrong. Loading it
 * again ends that, and so does a run that succeeds: the caller must check that one's answer. */
const error *session_spoiled_by(const session *s);

/* While set, each run ends by having the library's arena give back what it is not using. */
void session_shrink_after_runs(session *s, bool shrink);

/* While interrupted, a run ends with an error at its next operator. */
void session_interrupt(session *s, bool interrupted);
/* The same for a load, and for good. */
void session_abandon_loads(session *s);
