/* Checks, one by one, the libraries that ONNX Runtime's CUDA provider will load. */
#pragma once

#include "providers/provider.h"

/* `driver_version` is 0 if it is not known. */
void cuda_libraries_probe(const runtime *rt, int driver_version, report *r);
