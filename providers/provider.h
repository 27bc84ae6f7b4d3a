/* An execution provider is one file and one constant. A runner has one device, so a provider may
 * keep what it opens in static variables. All but `probe` may be NULL. */
#pragma once

#include "base/signature.h"
#include "ipc/runner_config.h"
#include "providers/report.h"
#include "providers/runtime.h"

typedef struct backend backend;

typedef struct provider {
    /* In a process of its own: reports the devices, and whatever stands in their way. */
    void (*probe)(backend *b, report *r);

    /* On the main thread: before and after the environment is created, and before it goes. */
    bool (*prepare)(backend *b, error *err);
    bool (*open)(backend *b, error *err);
    void (*close)(backend *b);
    /* Page-locks memory until `close`, if the device can. */
    bool (*pin)(bytes memory, bool writable, error *err);
    void (*read_gauges)(uint64_t out[GAUGE_COUNT]);

    /* On a worker's thread. `attach` may add its defaults to `options`. */
    bool (*bind_thread)(error *err);
    bool (*attach)(const backend *b, OrtSessionOptions *session, pair_list *options, error *err);
    /* Refuse what the provider would accept and get wrong. */
    bool (*check_model)(const signature *s, error *err);
    bool (*check_input)(const tensor *t, error *err);
    /* After a failed run. `blame` makes ERR_INTERNAL of an error that is not the request's fault.
     */
    void (*blame)(error *err);
    bool (*still_usable)(const backend *b, error *err);
    /* With the device to itself: has ONNX Runtime's CopyTensors reach it, until `close`. */
    bool (*open_copier)(const backend *b, error *err);

    /* Lets a session capture graphs. A provider without one has no device buffers either. */
    const char *capture_option;
    const char *pinned_memory; /* ONNX Runtime's name for its page-locked memory */

    /* Its arenas and the CPU's, as the run option that shrinks them lists them. */
    const char *arenas;
    bool one_at_a_time;   /* its sessions share state that has no lock */
    bool failures_linger; /* a failed run can make the session's next answer wrong */
} provider;

extern const provider provider_cpu, provider_cuda, provider_webgpu, provider_openvino;

/* A runner's device, with the runtime that drives it. */
struct backend {
    const runner_config *config;
    const provider *provider;
    runtime runtime;
};

/* For probes: each reports its failure, and accepts being called again. */
bool probe_load_runtime(backend *b, report *r);
bool probe_start_runtime(backend *b, report *r);
