/* ONNX Runtime, loaded at run time, and the process's one environment. Start it before any worker
 * starts, and close it after the last is joined. */
#pragma once

#include <onnxruntime_c_api.h>

#include "base/hardware.h"

extern const OrtApi *ort;

typedef struct runtime {
    const char *version;
    char *path, *folder; /* of the library, with links followed */
    OrtEnv *env;
    OrtMemoryInfo *cpu_memory;
    OrtAllocator *allocator;
} runtime;

/* Opens the library. Do that before any other C++ library, whose libstdc++ might be too old. */
bool runtime_load(runtime *rt, const char *path, error *err);
/* All sessions share one pool of `threads`, in which each run's caller counts as one, and one arena
 * of at most `memory` bytes. */
bool runtime_start(runtime *rt, size_t threads, size_t memory, error *err);
/* Accepts a half-open runtime. */
void runtime_close(runtime *rt);

/* Whether the provider was compiled in, which says nothing of whether it works. */
bool runtime_has_provider(const char *name);
/* The session's options must have asked for the record. */
bool runtime_count_nodes(const OrtSession *session, node_count *out, error *err);

typedef struct ort_arena_use {
    uint64_t cap, held, in_use;
} ort_arena_use;

/* Of the shared arena. All zero if the library does not say. */
ort_arena_use runtime_arena_use(const runtime *rt, const OrtSession *session);

/* Turns a status into an error, with the library's source paths and C++ signatures cut out. It
 * is ERR_INTERNAL if a device or its driver gave it, and else ERR_INVALID. */
bool ort_ok(OrtStatus *status, error *err);
bool ort_ran_out_of_memory(const error *err);
/* The size of the allocation that the machine, and no cap, refused; or 0. */
uint64_t ort_refused_bytes(const error *err);
bool ort_was_interrupted(const error *err);
/* Whether it is a shortage or an interruption, and so says nothing of what was tried. */
bool ort_may_work_later(const error *err);
/* The last error that the library logged on this thread, or "". Some causes are given only there.
 */
const char *ort_last_complaint(void);
