/* ONNX Runtime, loaded at run time, and the process's one environment. Open it before any worker
 * starts, and close it after the last is joined. */
#pragma once

#include <onnxruntime_c_api.h>

#include "base/error.h"

extern const OrtApi *ort;

typedef struct runtime {
    const char *version;
    OrtEnv *env;
    OrtMemoryInfo *cpu_memory;
    OrtAllocator *allocator;
} runtime;

/* All sessions share one pool of `threads`, in which each run's caller counts as one. */
bool runtime_open(runtime *rt, const char *path, size_t threads, error *err);
/* Accepts a half-open runtime. */
void runtime_close(runtime *rt);

/* Turns a status into an error, with the library's source paths and C++ signatures cut out. */
bool ort_ok(OrtStatus *status, error *err);
