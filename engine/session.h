/* One loaded model. Load, run and unload it on one worker thread; the rest is for any thread. */
#pragma once

#include "base/signature.h"
#include "engine/engine.h"

typedef struct session session;

session *session_create(const engine *e, error *err);
/* It must be unloaded. */
void session_destroy(session *s);

/* ERR_UNSUPPORTED means that the fault may be the device's, and not the model's. */
bool session_load(session *s, const char *path, const pair_list *provider_options, error *err);
/* Accepts a session that failed to load. */
void session_unload(session *s);
const signature *session_signature(const session *s);
node_count session_placement(const session *s);

/* Blocks. An output that is not NULL is written in place; the caller releases all of them. */
bool session_run(session *s, const char *const *input_names, OrtValue *const *inputs,
                 size_t input_count, const char *const *output_names, OrtValue **outputs,
                 size_t output_count, error *err);
/* While set, each run ends by having the library's arena give back what it is not using. */
void session_shrink_after_runs(session *s, bool shrink);

/* While interrupted, a load or a run ends with an error at its next operator. */
void session_interrupt(session *s, bool interrupted);
