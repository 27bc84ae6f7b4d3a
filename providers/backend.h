/* A runner's device, whichever provider is behind it. */
#pragma once

#include "providers/provider.h"

/* On the main thread. `in` must outlive the backend, and closing accepts a half-open one. */
void backend_init(backend *b, const brief *in);
void backend_survey(backend *b);
bool backend_open(backend *b, error *err);
void backend_close(backend *b);

static inline bool backend_is_cpu(const backend *b) {
    return b->brief->provider == PROVIDER_CPU;
}

/* On a thread that will own a session: binds it to the device, and puts the session there. */
bool backend_attach(const backend *b, OrtSessionOptions *session, const pair_list *model_options,
                    error *err);

/* Around every call that loads, runs or releases a session. */
void backend_enter(const backend *b);
void backend_leave(const backend *b);

/* Whether a failed run has left the device able to go on. */
bool backend_still_usable(const backend *b, error *err);

/* Runs a convolution on the device, and checks the answer. Only that makes cuDNN load the rest of
 * itself, or a driver compile a shader. It is in proof.c. */
bool backend_prove(const backend *b, error *err);
