/* The libraries that ONNX Runtime's CUDA provider will load. Call these on the runner's main
 * thread, before the provider is opened. What they load stays loaded. */
#pragma once

#include "providers/provider.h"

#define CUDA_PROVIDER_FILE "libonnxruntime_providers_cuda.so"

/* Loads those that the provider would not find by itself, because pip installed them. */
void cuda_libraries_preload(const runtime *rt);
/* The same, and checks them one by one. `driver_version` is 0 if it is not known. */
void cuda_libraries_probe(const runtime *rt, int driver_version, report *r);
