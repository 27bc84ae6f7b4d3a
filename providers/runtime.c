#include "providers/runtime.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "providers/library.h"
#include "providers/runtime_message.h"

enum { NEEDED_API = 24 };

#define MEMORY_CAP "under the memory cap (--memory-limit)"

const OrtApi *ort;

static _Thread_local char last_complaint[256];

/* The arena says "Available memory of N is smaller than requested bytes of M". */
static bool reword_memory_error(const char *text, error *err) {
    const char *left = strstr(text, "Available memory of "),
               *wanted = strstr(text, "requested bytes of ");
    if (!left || !wanted) return false;
    error_format(err, ERR_INVALID, "%.*scannot allocate %llu bytes: %llu are left " MEMORY_CAP,
                 (int)MIN(left - text, 200), text,
                 strtoull(wanted + strlen("requested bytes of "), NULL, 10),
                 strtoull(left + strlen("Available memory of "), NULL, 10));
    return true;
}

static bool is_device_error(const char *text) {
    static const char *const marks[] = {
        "CUDA failure",   "CUDA error",
        "CUDNN failure",  "CUDNN_FE failure",
        "CUBLAS failure", "CUFFT failure",
        "CURAND failure", "WebGPU device lost",
        "VK_ERROR_",      "Failed to download data from buffer",
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(text, marks[i])) return true;
    return false;
}

bool ort_ok(OrtStatus *status, error *err) {
    if (!status) return true;
    char *text = runtime_message_clean(ort->GetErrorMessage(status));
    /* The codes differ between releases for one cause, so they say nothing worth keeping. */
    if (strstr(text, "pthread_create failed")) /* it goes on with an errno that was never set */
        error_format(err, ERR_UNAVAILABLE, "ONNX Runtime cannot start a thread" PROCESS_LIMIT_CURE);
    else if (!reword_memory_error(text, err))
        error_format(err, is_device_error(text) ? ERR_INTERNAL : ERR_INVALID, "%s", text);
    free(text);
    ort->ReleaseStatus(status);
    return false;
}

bool ort_ran_out_of_memory(const error *err) {
    return strstr(err->text, MEMORY_CAP) || ort_refused_bytes(err) > 0;
}

uint64_t ort_refused_bytes(const error *err) {
    static const char mark[] = "Failed to allocate memory for requested buffer of size ";
    const char *at = strstr(err->text, mark);
    return at ? strtoull(at + strlen(mark), NULL, 10) : 0;
}

bool ort_was_interrupted(const error *err) {
    return strstr(err->text, "Exiting due to terminate flag");
}

bool ort_may_work_later(const error *err) {
    return err->kind == ERR_UNAVAILABLE || ort_ran_out_of_memory(err) || ort_was_interrupted(err);
}

const char *ort_last_complaint(void) {
    return last_complaint;
}

/* Its errors also come back as statuses, and its warnings can run to hundreds a model. */
static void on_log(void *context, OrtLoggingLevel level, const char *category, const char *id,
                   const char *place, const char *text) {
    (void)context, (void)category, (void)id, (void)place;
    log_write(level == ORT_LOGGING_LEVEL_FATAL ? LOG_ERROR : LOG_DEBUG, NULL, "onnxruntime: %s",
              text);
    if (level < ORT_LOGGING_LEVEL_ERROR) return;
    char *cleaned = runtime_message_clean(text);
    snprintf(last_complaint, sizeof last_complaint, "%s", cleaned);
    free(cleaned);
}

/* The library is never closed: its static destructors run at exit, after everything of ours. */
static const OrtApiBase *open_library(runtime *rt, const char *path, error *err) {
    /* Read as the library loads; the call that does the same comes after its first upload. */
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);

    /* Through a link in another folder, it would not find the libraries that lie beside it. */
    char *real = realpath(path, NULL);
    void *library = dlopen(real ? real : path, RTLD_NOW | RTLD_LOCAL);
    free(real);
    if (!library) {
        library_fault fault;
        library_explain(path, &fault);
        error_format(err, ERR_INTERNAL, "cannot load ONNX Runtime (--runtime): %s", fault.err.text);
        return NULL;
    }
    rt->path = xstrdup(library_path(library));
    rt->folder = path_folder(rt->path);
    const OrtApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    if (get_base) return get_base();
    error_format(err, ERR_INTERNAL, "%s is not ONNX Runtime: it has no OrtGetApiBase", path);
    return NULL;
}

bool runtime_load(runtime *rt, const char *path, error *err) {
    const OrtApiBase *base = open_library(rt, path, err);
    if (!base) return false;
    const char *version = base->GetVersionString();

    /* Ask only if it will say yes, because it prints its refusal. */
    char *rest;
    long major = strtol(version, &rest, 10), minor = strtol(rest + (*rest == '.'), NULL, 10);
    if (major > 1 || minor >= NEEDED_API) ort = base->GetApi(NEEDED_API);
    if (ort) rt->version = version;
    return ort || error_set(err, ERR_INTERNAL, "%s is ONNX Runtime %s; inferd needs 1.%d or later",
                            path, version, NEEDED_API);
}

static bool create_environment(runtime *rt, size_t threads, error *err) {
    OrtThreadingOptions *pool = NULL;
    bool ok = ort_ok(ort->CreateThreadingOptions(&pool), err) &&
              ort_ok(ort->SetGlobalIntraOpNumThreads(pool, (int)threads), err) &&
              ort_ok(ort->SetGlobalInterOpNumThreads(pool, 1), err) &&
              /* After each run an idle thread would spin for 40 ms, on a core the front needs. */
              ort_ok(ort->SetGlobalSpinControl(pool, 0), err) &&
              ort_ok(ort->CreateEnvWithCustomLoggerAndGlobalThreadPools(
                         on_log, NULL, ORT_LOGGING_LEVEL_WARNING, "inferd", pool, &rt->env),
                     err);
    ort->ReleaseThreadingOptions(pool);
    return ok;
}

static bool create_ort_arena(const runtime *rt, size_t memory, error *err) {
    OrtMemoryInfo *kind = NULL;
    OrtArenaCfg *limits = NULL;
    bool ok =
        ort_ok(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &kind), err) &&
        ort_ok(ort->CreateArenaCfgV2((const char *[]){"max_mem"}, &memory, 1, &limits), err) &&
        ort_ok(ort->CreateAndRegisterAllocator(rt->env, kind, limits), err);
    ort->ReleaseArenaCfg(limits);
    ort->ReleaseMemoryInfo(kind);
    return ok;
}

bool runtime_start(runtime *rt, size_t threads, size_t memory, error *err) {
    return create_environment(rt, threads, err) && create_ort_arena(rt, memory, err) &&
           ort_ok(ort->DisableTelemetryEvents(rt->env), err) &&
           ort_ok(ort->GetAllocatorWithDefaultOptions(&rt->allocator), err) &&
           ort_ok(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &rt->cpu_memory),
                  err);
}

void runtime_close(runtime *rt) {
    if (rt->cpu_memory) ort->ReleaseMemoryInfo(rt->cpu_memory);
    if (rt->env) ort->ReleaseEnv(rt->env);
    free(rt->path);
    free(rt->folder);
    *rt = (runtime){0};
}

bool runtime_has_provider(const char *name) {
    char **names;
    int count;
    error ignored;
    bool found = false;
    if (!ort_ok(ort->GetAvailableProviders(&names, &count), &ignored)) return false;
    for (int i = 0; i < count; i++)
        found |= strcmp(names[i], name) == 0;
    ort_ok(ort->ReleaseAvailableProviders(names, count), &ignored);
    return found;
}

static uint64_t count_convolutions(const OrtEpAssignedNode *const *nodes, size_t count) {
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const char *type;
        error ignored;
        found += ort_ok(ort->EpAssignedNode_GetOperatorType(nodes[i], &type), &ignored) &&
                 strstr(type, "Conv");
    }
    return found;
}

bool runtime_count_nodes(const OrtSession *session, node_count *out, error *err) {
    const OrtEpAssignedSubgraph *const *parts;
    size_t part_count;
    *out = (node_count){0};
    if (!ort_ok(ort->Session_GetEpGraphAssignmentInfo(session, &parts, &part_count), err))
        return false;
    for (size_t i = 0; i < part_count; i++) {
        const OrtEpAssignedNode *const *nodes;
        const char *owner;
        size_t count;
        if (!ort_ok(ort->EpAssignedSubgraph_GetEpName(parts[i], &owner), err) ||
            !ort_ok(ort->EpAssignedSubgraph_GetNodes(parts[i], &nodes, &count), err))
            return false;
        out->nodes += count;
        if (strcmp(owner, "CPUExecutionProvider") == 0)
            out->cpu_nodes += count;
        else
            out->convolutions += count_convolutions(nodes, count);
    }
    return true;
}

static uint64_t figure(const OrtKeyValuePairs *figures, const char *name) {
    const char *text = ort->GetKeyValue(figures, name);
    return text ? strtoull(text, NULL, 10) : 0;
}

ort_arena_use runtime_arena_use(const runtime *rt, const OrtSession *session) {
    OrtAllocator *shared;
    OrtKeyValuePairs *figures;
    ort_arena_use use = {0};
    error ignored;
    if (!ort_ok(ort->CreateAllocator(session, rt->cpu_memory, &shared), &ignored)) return use;
    if (ort_ok(ort->AllocatorGetStats(shared, &figures), &ignored)) {
        use = (ort_arena_use){.cap = figure(figures, "Limit"),
                              .held = figure(figures, "TotalAllocated"),
                              .in_use = figure(figures, "InUse")};
        ort->ReleaseKeyValuePairs(figures);
    }
    ort->ReleaseAllocator(shared);
    return use;
}
