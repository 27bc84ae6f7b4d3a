/* Stands in for ONNX Runtime, through --runtime, and passes every call on to the real library. */
#include "wrapper.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

static const OrtApiBase *real_base;

void name_model(char *name, size_t size) {
    pthread_getname_np(pthread_self(), name, size);
}

static const OrtApi *get_api(uint32_t version) {
    static OrtApi api;
    const OrtApi *real = real_base->GetApi(version);
    if (!real) return NULL;
    api = *real;
    inject_faults(&api);
#ifdef WITH_CUDA
    offer_cuda(&api);
    offer_graphs(&api);
#endif
    record_calls(&api);
    return &api;
}

const OrtApiBase *OrtGetApiBase(void) {
    if (getenv("ORT_DISABLE_TELEMETRY")) record("LoadWithoutTelemetry", "the library");

    void *library = dlopen(REAL_RUNTIME, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fprintf(stderr, "stand-in: %s\n", dlerror());
        abort();
    }
    const OrtApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    real_base = get_base();

    static OrtApiBase base = {.GetApi = get_api};
    base.GetVersionString = real_base->GetVersionString;
    return &base;
}
