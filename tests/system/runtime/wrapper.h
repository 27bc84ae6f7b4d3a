/* The layers that wrapper.c puts around ONNX Runtime. Each replaces some functions of the table,
 * and passes calls on to those that it found there. */
#pragma once

#include <onnxruntime_c_api.h>

/* Ends the process during a load or a run, on demand. */
void inject_faults(OrtApi *api);
/* Adds a CUDA provider, which computes on the CPU. */
void offer_cuda(OrtApi *api);
/* Gives that provider device memory and graphs. */
void offer_graphs(OrtApi *api);
/* Records each call that has a rule about threads or order. */
void record_calls(OrtApi *api);

/* On a worker's thread: the first 15 letters of its model's name, which are the scope of its
 * switches. */
void name_model(char *name, size_t size);

/* Of this thread's session in the CUDA provider. */
const char *gpu_model(void);
bool gpu_session_captures(void);
/* What a run with this first input does before it computes. Returns its failure, or NULL. */
OrtStatus *gpu_begin_run(const OrtValue *input, bool replays);
