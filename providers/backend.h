/* A runner's device, whichever provider is behind it. */
#pragma once

#include "providers/provider.h"

/* On the main thread. `in` must outlive the backend, and closing accepts a half-open one. */
void backend_init(backend *b, const runner_config *in);
void backend_probe(backend *b);
bool backend_open(backend *b, error *err);
void backend_close(backend *b);

static inline bool backend_is_cpu(const backend *b) {
    return b->config->provider == PROVIDER_CPU;
}

/* On a thread that will own a session: binds it to the device, and puts the session there. */
bool backend_attach(const backend *b, OrtSessionOptions *session, const pair_list *model_options,
                    bool captures, error *err);

/* Whether a failed run has left the device able to go on. */
bool backend_still_usable(const backend *b, error *err);

/* Readies the copies to and from device buffers. ERR_UNAVAILABLE if the device stayed busy. */
bool backend_open_copier(const backend *b, error *err);

/* Runs a convolution and one of ONNX Runtime's own kernels on the device, and checks the answer.
 * Only that makes cuDNN load the rest of itself, or a driver compile a shader, and shows a build
 * that has no kernels for this GPU. It is in self_test.c. */
bool backend_self_test(const backend *b, error *err);
