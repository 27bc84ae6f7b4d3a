#include "engine/runtime.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/log.h"
#include "engine/tidy.h"

enum { NEEDED_API = 24 };

const OrtApi *ort;

bool ort_ok(OrtStatus *status, error *err) {
    if (!status) return true;
    char *text = tidy_message(ort->GetErrorMessage(status));
    /* The codes differ between releases for one cause, so they say nothing worth keeping. */
    error_format(err, ERR_INVALID, "%s", text);
    free(text);
    ort->ReleaseStatus(status);
    return false;
}

/* Its errors also come back as statuses, and its warnings can run to hundreds a model. */
static void on_log(void *context, OrtLoggingLevel level, const char *category, const char *id,
                   const char *place, const char *text) {
    (void)context, (void)category, (void)id, (void)place;
    log_write(level == ORT_LOGGING_LEVEL_FATAL ? LOG_ERROR : LOG_DEBUG, NULL, "onnxruntime: %s",
              text);
}

/* The library is never closed: its static destructors run at exit, after everything of ours. */
static const OrtApiBase *open_library(const char *path, error *err) {
    /* Read as the library loads; the call that does the same comes after its first upload. */
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);

    /* Through a link in another folder, it would not find the libraries that lie beside it. */
    char *real = realpath(path, NULL);
    void *library = dlopen(real ? real : path, RTLD_NOW | RTLD_LOCAL);
    free(real);
    if (!library) {
        error_format(err, ERR_INTERNAL,
                     "cannot load ONNX Runtime: %s; name its library with "
                     "--runtime",
                     dlerror());
        return NULL;
    }
    const OrtApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    if (get_base) return get_base();
    error_format(err, ERR_INTERNAL, "%s is not ONNX Runtime: it has no OrtGetApiBase", path);
    return NULL;
}

static bool find_api(runtime *rt, const char *path, error *err) {
    const OrtApiBase *base = open_library(path, err);
    if (!base) return false;
    rt->version = base->GetVersionString();

    /* Ask only if it will say yes, because it prints its refusal. */
    char *rest;
    long major = strtol(rt->version, &rest, 10), minor = strtol(rest + (*rest == '.'), NULL, 10);
    if (major > 1 || minor >= NEEDED_API) ort = base->GetApi(NEEDED_API);
    return ort || error_set(err, ERR_INTERNAL, "%s is ONNX Runtime %s; inferd needs 1.%d or later",
                            path, rt->version, NEEDED_API);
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

bool runtime_open(runtime *rt, const char *path, size_t threads, error *err) {
    return find_api(rt, path, err) && create_environment(rt, threads, err) &&
           ort_ok(ort->DisableTelemetryEvents(rt->env), err) &&
           ort_ok(ort->GetAllocatorWithDefaultOptions(&rt->allocator), err) &&
           ort_ok(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &rt->cpu_memory),
                  err);
}

void runtime_close(runtime *rt) {
    if (rt->cpu_memory) ort->ReleaseMemoryInfo(rt->cpu_memory);
    if (rt->env) ort->ReleaseEnv(rt->env);
    *rt = (runtime){0};
}
