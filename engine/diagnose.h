/* Why a model does not load. ONNX Runtime says "Protobuf parsing failed" for half a dozen different
 * mistakes, so this looks at the file itself. */
#pragma once

#include "base/error.h"

/* Rewrites `err`, which holds the library's message, and returns true if the fault is found in the
 * file. */
bool diagnose_load(const char *path, const char *runtime_version, error *err);
