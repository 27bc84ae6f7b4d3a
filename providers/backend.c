#include "providers/backend.h"

#include <stdatomic.h>

#include "config/provider_options.h"
#include "config/resources.h"
#include "providers/device_lock.h"

/* By default. The rest is for the front and the shared arenas. */
enum { PERCENT_OF_MEMORY = 80 };

static const provider *const providers[PROVIDER_COUNT] = {
    [PROVIDER_CUDA] = &provider_cuda,
    [PROVIDER_WEBGPU] = &provider_webgpu,
    [PROVIDER_OPENVINO] = &provider_openvino,
    [PROVIDER_CPU] = &provider_cpu,
};

void backend_init(backend *b, const runner_config *in) {
    *b = (backend){.config = in, .provider = providers[in->provider]};
}

static bool load_runtime(backend *b, error *err) {
    report_step("loading ONNX Runtime");
    return b->runtime.version || runtime_load(&b->runtime, b->config->runtime, err);
}

static bool start_runtime(backend *b, error *err) {
    /* On CUDA the limit is for the GPU's memory. */
    size_t limit = b->config->provider == PROVIDER_CUDA ? 0 : b->config->memory_limit;
    report_step("starting ONNX Runtime");
    return b->runtime.env ||
           runtime_start(&b->runtime, b->config->threads,
                         limit ? limit : memory_budget("") / 100 * PERCENT_OF_MEMORY, err);
}

static bool report_runtime(report *r, const error *err) {
    return report_problem(r, (finding){.topic = "runtime",
                                       .text = err->text,
                                       .cure = "have --runtime name a library of ONNX Runtime 1.24 "
                                               "or later, beside the ones that it came with"});
}

bool probe_load_runtime(backend *b, report *r) {
    error err;
    return load_runtime(b, &err) || report_runtime(r, &err);
}

bool probe_start_runtime(backend *b, report *r) {
    error err;
    return probe_load_runtime(b, r) && (start_runtime(b, &err) || report_runtime(r, &err));
}

void backend_probe(backend *b) {
    b->provider->probe(b, &(report){.thorough = b->config->role == ROLE_FULL_PROBE});
}

bool backend_open(backend *b, error *err) {
    const provider *p = b->provider;
    if (!load_runtime(b, err) || (p->prepare && !p->prepare(b, err)) || !start_runtime(b, err) ||
        (p->open && !p->open(b, err)))
        return false;
    if (backend_is_cpu(b)) return true;
    report_step("running a test convolution");
    return backend_self_test(b, err) || error_within(err, "a test convolution failed");
}

void backend_close(backend *b) {
    if (b->provider && b->provider->close) b->provider->close(b);
    runtime_close(&b->runtime);
}

static bool set_optimization(OrtSessionOptions *session, const char *level, error *err) {
    static const char *const names[] = {"none", "basic", "extended", "all"};
    static const GraphOptimizationLevel levels[] = {ORT_DISABLE_ALL, ORT_ENABLE_BASIC,
                                                    ORT_ENABLE_EXTENDED, ORT_ENABLE_ALL};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(level, names[i]) == 0)
            return ort_ok(ort->SetSessionGraphOptimizationLevel(session, levels[i]), err);
    return error_set(err, ERR_INVALID, "session.optimization must be none, basic, extended or all");
}

static bool set_session_option(OrtSessionOptions *session, const char *key, const char *value,
                               error *err) {
    if (strcmp(key, SINGLE_THREADED) == 0 || strcmp(key, OWN_POOL) == 0) return true;
    if (strcmp(key, "session.optimization") == 0) return set_optimization(session, value, err);
    if (strcmp(key, "session.enable_mem_pattern") == 0)
        return ort_ok((*value == '1' || *value == 't' ? ort->EnableMemPattern
                                                      : ort->DisableMemPattern)(session),
                      err);
    return ort_ok(ort->AddSessionConfigEntry(session, key, value), err);
}

/* Keys that begin "session." are for ONNX Runtime itself, and the rest for the provider. */
static bool apply_options(const backend *b, OrtSessionOptions *session,
                          const pair_list *model_options, bool captures, error *err) {
    pair_list all = {0}, rest = {0};
    provider_options_select(&b->config->provider_options, b->config->provider, &all);
    provider_options_select(model_options, b->config->provider, &all);
    bool ok = true;
    for (size_t i = 0; ok && i < all.count; i++) {
        if (bytes_start_with(bytes_of(all.keys[i]), bytes_of("session.")))
            ok = set_session_option(session, all.keys[i], all.values[i], err);
        else
            pairs_suggest(&rest, all.keys[i], all.values[i]);
    }
    if (captures) pairs_set(&rest, bytes_of(b->provider->capture_option), bytes_of("1"));
    ok = ok && (!b->provider->attach || b->provider->attach(b, session, &rest, err));
    pairs_free(&all);
    pairs_free(&rest);
    return ok;
}

static bool switch_on(OrtSessionOptions *session, const char *key, error *err) {
    return ort_ok(ort->AddSessionConfigEntry(session, key, "1"), err);
}

/* A pool of the session's own can spin between operators and stop when the run ends. The shared one
 * cannot stop, and so must not spin. */
static bool choose_threads(const backend *b, OrtSessionOptions *session, const pair_list *options,
                           error *err) {
    if (pairs_find(options, bytes_of(SINGLE_THREADED)))
        return ort_ok(ort->SetIntraOpNumThreads(session, 1), err);
    if (pairs_find(options, bytes_of(OWN_POOL)))
        return ort_ok(ort->SetIntraOpNumThreads(session, (int)b->config->threads), err) &&
               switch_on(session, "session.force_spinning_stop", err);
    return ort_ok(ort->DisablePerSessionThreads(session), err);
}

bool backend_attach(const backend *b, OrtSessionOptions *session, const pair_list *model_options,
                    bool captures, error *err) {
    const provider *p = b->provider;
    return choose_threads(b, session, model_options, err) &&
           switch_on(session, "session.use_env_allocators", err) &&
           /* So that an unloaded model's weights go back to the system, and not to the arena. */
           switch_on(session, "session.use_device_allocator_for_initializers", err) &&
           switch_on(session, "session.record_ep_graph_assignment_info", err) &&
           (!p->bind_thread || p->bind_thread(err)) &&
           apply_options(b, session, model_options, captures, err);
}

bool backend_open_copier(const backend *b, error *err) {
    static atomic_bool is_open;
    if (is_open || !b->provider->open_copier) return true;
    if (!device_enter_alone(b, err)) return false;
    bool ok = is_open || b->provider->open_copier(b, err);
    is_open = ok;
    device_leave_alone(b);
    return ok;
}

bool backend_still_usable(const backend *b, error *err) {
    return !b->provider->still_usable || b->provider->still_usable(b, err);
}
