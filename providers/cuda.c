/* NVIDIA GPUs. A runner is shown only its own, so nothing in it can stray onto another, and there
 * that GPU is always number 0. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "providers/cuda_driver.h"
#include "providers/cuda_libraries.h"
#include "providers/device_lock.h"
#include "providers/nvml.h"

#define COPIER "cuda"

static CUcontext context;
static size_t gpu_memory;
static bool has_copier;
static void *pinned[2];
static size_t pinned_count;

static void probe(backend *b, report *r) {
    int driver_version = cuda_driver_probe(r);
    if (report_goes_on(r) && probe_load_runtime(b, r))
        cuda_libraries_probe(&b->runtime, driver_version, r);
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
    hide_other_gpus(b->config->ordinal);
    cuda_libraries_preload(&b->runtime);
    report_step("opening the GPU");
    /* The primary context is the one that ONNX Runtime uses. It goes with the process. */
    if (!cuda_driver_open(err) || !cuda_describe(0, &gpu, err) ||
        !cuda_ok(cuda.get_device(&handle, 0), "finding the GPU", err) ||
        !cuda_ok(cuda.retain_context(&context, handle), "opening the GPU", err))
        return false;
    cuda.get_memory(&gpu_memory, handle);
    nvml_open(gpu.uuid);
    return true;
}

static bool bind_thread(error *err) {
    return cuda_ok(cuda.set_context(context), "binding a thread to the GPU", err);
}

static bool pin(bytes memory, bool writable, error *err) {
    void *start = (void *)memory.data;
    CUresult result = cuda.pin(start, memory.size, writable ? 0 : CU_MEMHOSTREGISTER_READ_ONLY);
    if (result == CUDA_ERROR_NOT_SUPPORTED && !writable) {
        log_info("this GPU cannot page-lock memory that is only read, so inputs are staged");
        return true;
    }
    if (!cuda_ok(result, "page-locking memory for --pinned-memory", err)) return false;
    pinned[pinned_count++] = start;
    return true;
}

/* Registering puts bare allocators in the environment, which new sessions would take in place of
 * their arenas: a cudaMalloc for each tensor, no gpu_mem_limit, and no capture. */
static bool release_shared_allocators(OrtEnv *env, error *err) {
    const OrtEpDevice *const *devices;
    size_t count = 0;
    bool ok = ort_ok(ort->GetEpDevices(env, &devices, &count), err);
    for (size_t i = 0; ok && i < count; i++)
        ok = strcmp(ort->EpDevice_EpName(devices[i]), "CUDAExecutionProvider") != 0 ||
             (ort_ok(ort->ReleaseSharedAllocator(env, devices[i], OrtDeviceMemoryType_DEFAULT),
                     err) &&
              ort_ok(
                  ort->ReleaseSharedAllocator(env, devices[i], OrtDeviceMemoryType_HOST_ACCESSIBLE),
                  err));
    return ok;
}

static void close_copier(const backend *b) {
    error ignored;
    if (has_copier)
        ort_ok(ort->UnregisterExecutionProviderLibrary(b->runtime.env, COPIER), &ignored);
    has_copier = false;
}

/* CopyTensors knows only the providers that are registered as libraries. That works even where
 * ONNX Runtime lists no device, as on WSL, so sessions are still attached the older way. */
static bool open_copier(const backend *b, error *err) {
    char *path = path_join(b->runtime.folder, CUDA_PROVIDER_FILE);
    has_copier = has_copier ||
                 ort_ok(ort->RegisterExecutionProviderLibrary(b->runtime.env, COPIER, path), err);
    free(path);
    return has_copier && release_shared_allocators(b->runtime.env, err);
}

static void close_gpu(backend *b) {
    close_copier(b);
    while (pinned_count > 0)
        cuda.unpin(pinned[--pinned_count]);
    nvml_close();
}

static void add_defaults(const backend *b, pair_list *options) {
    char limit[24];
    snprintf(limit, sizeof limit, "%" PRIu64, b->config->memory_limit);
    if (b->config->memory_limit > 0) pairs_suggest(options, "gpu_mem_limit", limit);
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

/* A GPU is shared, so unless no GPU of its size could hold it, what does not fit is not the
 * request's fault. */
static void blame(error *err) {
    uint64_t refused = ort_refused_bytes(err);
    if (refused == 0 || refused > gpu_memory) return;
    err->kind = ERR_INTERNAL;
    error_prepend(err, "the GPU is out of memory");
}

/* After an illegal address, a failed launch or the like, every call in the process fails. */
static bool still_usable(const backend *b, error *err) {
    device_enter(b);
    bool ok = cuda_ok(cuda.synchronize(), "a fault of the GPU", err);
    device_leave(b);
    return ok;
}

const provider provider_cuda = {
    .probe = probe,
    .prepare = prepare,
    .close = close_gpu,
    .pin = pin,
    .read_gauges = nvml_read,
    .bind_thread = bind_thread,
    .attach = attach,
    .blame = blame,
    .still_usable = still_usable,
    .open_copier = open_copier,
    .capture_option = "enable_cuda_graph",
    .pinned_memory = "CudaPinned",
    .arenas = "cpu:0;gpu:0",
    /* A convolution notes a new shape before it checks it, and keeps its plan for the old one. */
    .failures_linger = true,
};
