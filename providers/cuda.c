/* NVIDIA GPUs. A runner is shown only its own, so nothing in it can stray onto another, and there
 * that GPU is always number 0. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "providers/cuda_driver.h"
#include "providers/cuda_libraries.h"
#include "providers/nvml.h"

static CUcontext context;
static void *pinned[2];
static size_t pinned_count;

static void survey(backend *b, report *r) {
    int driver_version = cuda_driver_survey(r);
    if (report_goes_on(r) && survey_load_runtime(b, r))
        cuda_libraries_survey(&b->runtime, driver_version, r);
}

/* The user's list may hold numbers in any order, or UUIDs. */
static void hide_other_gpus(uint64_t ordinal) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (uint64_t i = 0; list && i < ordinal; i++) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    char *only = list ? xstrndup(list, strcspn(list, ",")) : xasprintf("%" PRIu64, ordinal);
    setenv("CUDA_VISIBLE_DEVICES", only, 1);
    free(only);
}

static bool prepare(backend *b, error *err) {
    hardware gpu;
    CUdevice handle = 0;
    hide_other_gpus(b->brief->ordinal);
    report_step("opening the GPU");
    /* The primary context is the one that ONNX Runtime uses. It goes with the process. */
    if (!cuda_driver_open(err) || !cuda_describe(0, &gpu, err) ||
        !cuda_ok(cuda.get_device(&handle, 0), "finding the GPU", err) ||
        !cuda_ok(cuda.retain_context(&context, handle), "opening the GPU", err))
        return false;
    nvml_open(gpu.uuid);
    return true;
}

static bool bind_thread(error *err) {
    return cuda_ok(cuda.set_context(context), "binding a thread to the GPU", err);
}

static bool pin(bytes memory, bool writable, error *err) {
    void *start = (void *)memory.data;
    if (!cuda_ok(cuda.pin(start, memory.size, writable ? 0 : CU_MEMHOSTREGISTER_READ_ONLY),
                 "page-locking memory for --pinned-memory", err))
        return false;
    pinned[pinned_count++] = start;
    return true;
}

static void close_gpu(backend *b) {
    (void)b;
    while (pinned_count > 0)
        cuda.unpin(pinned[--pinned_count]);
    nvml_close();
}

static void add_defaults(const backend *b, pair_list *options) {
    char limit[24];
    snprintf(limit, sizeof limit, "%" PRIu64, b->brief->memory_limit);
    if (b->brief->memory_limit > 0) pairs_suggest(options, "gpu_mem_limit", limit);
    pairs_suggest(options, "device_id", "0");
    /* The library's default searches longer whenever a shape changes, while a request waits. */
    pairs_suggest(options, "cudnn_conv_algo_search", "HEURISTIC");
}

static bool append(OrtSessionOptions *session, const OrtCUDAProviderOptionsV2 *settings,
                   error *err) {
    if (ort_ok(ort->SessionOptionsAppendExecutionProvider_CUDA_V2(session, settings), err))
        return true;
    /* The name of a library that failed to load goes only to the log. */
    return *ort_last_complaint() && error_within(err, "%s", ort_last_complaint());
}

static bool attach(const backend *b, OrtSessionOptions *session, pair_list *options, error *err) {
    OrtCUDAProviderOptionsV2 *settings;
    add_defaults(b, options);
    if (!ort_ok(ort->CreateCUDAProviderOptions(&settings), err)) return false;
    bool ok = (ort_ok(ort->UpdateCUDAProviderOptions(settings, (const char *const *)options->keys,
                                                     (const char *const *)options->values,
                                                     options->count),
                      err) ||
               error_within(err, "the provider options")) &&
              append(session, settings, err);
    ort->ReleaseCUDAProviderOptions(settings);
    return ok;
}

/* After an illegal address, a failed launch or the like, every call in the process fails. */
static bool still_usable(const backend *b, error *err) {
    (void)b;
    return cuda_ok(cuda.synchronize(), "a fault of the GPU", err);
}

const provider provider_cuda = {
    .survey = survey,
    .prepare = prepare,
    .close = close_gpu,
    .pin = pin,
    .read_gauges = nvml_read,
    .bind_thread = bind_thread,
    .attach = attach,
    .still_usable = still_usable,
    .arenas = "cpu:0;gpu:0",
};
