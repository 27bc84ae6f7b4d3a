/* A CUDA provider that computes on the CPU, and that fails on demand as the real one can. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stand_in.h"
#include "wrapper.h"

#define MARK "stand_in.cuda"
#define CAPTURE_MARK "stand_in.captures"
#define ILLEGAL_ADDRESS "CUDA failure 700: an illegal memory access was encountered"

/* An input that holds one of these numbers has that effect on a GPU, and none on the CPU. */
enum {
    POISONS = 666001,
    CRASHES = 666002,
    IS_REJECTED = 666003,
    FILLS_GPU = 666004,
    UPSETS_CUDNN = 666005
};

static OrtApi next;

/* A thread has one session at a time. The model is empty for the proof of the device. */
static _Thread_local bool on_gpu, shrinks_gpu, captures, has_own_kernels;
static _Thread_local char model[NAME_MAX + 1];

/* As a convolution does, a session notes a new shape before it checks it. */
static _Thread_local struct {
    uint64_t shape;
    bool is_stale;
} plan;

const char *gpu_model(void) {
    return model;
}

bool gpu_session_captures(void) {
    return captures;
}

static OrtStatus *list_providers(char ***names, int *count) {
    static char *providers[] = {"CUDAExecutionProvider", "CPUExecutionProvider"};
    *names = providers;
    *count = 2;
    return NULL;
}

static OrtStatus *release_providers(char **names, int count) {
    (void)names, (void)count;
    return NULL;
}

/* Allocated, so that LeakSanitizer sees any that is not released. */
static OrtStatus *create_options(OrtCUDAProviderOptionsV2 **out) {
    *out = calloc(1, 1);
    return NULL;
}

static void release_options(OrtCUDAProviderOptionsV2 *options) {
    free(options);
}

static bool is_option(const char *key) {
    char word[128];
    snprintf(word, sizeof word, " %s ", key);
    return strstr(" device_id gpu_mem_limit arena_extend_strategy cudnn_conv_algo_search use_tf32"
                  " cudnn_conv_use_max_workspace do_copy_in_default_stream prefer_nhwc"
                  " enable_cuda_graph has_user_compute_stream user_compute_stream"
                  " use_ep_level_unified_stream cudnn_conv1d_pad_to_nc1d fuse_conv_bias"
                  " sdpa_kernel ",
                  word);
}

static OrtStatus *update_options(OrtCUDAProviderOptionsV2 *options, const char *const *keys,
                                 const char *const *values, size_t count) {
    record("UpdateCUDAProviderOptions", "%zu", count);
    for (size_t i = 0; i < count; i++) {
        char problem[256];
        snprintf(problem, sizeof problem, "Unknown provider option: \"%s\".", keys[i]);
        if (!is_option(keys[i])) return next.CreateStatus(ORT_INVALID_ARGUMENT, problem);
        record("CUDAProviderOption", "%s=%s", keys[i], values[i]);
        *(bool *)options |= strcmp(keys[i], "enable_cuda_graph") == 0 && *values[i] == '1';
    }
    return NULL;
}

static OrtStatus *append(OrtSessionOptions *options, const OrtCUDAProviderOptionsV2 *cuda) {
    if (*(const bool *)cuda)
        next.ReleaseStatus(next.AddSessionConfigEntry(options, CAPTURE_MARK, "1"));
    return next.AddSessionConfigEntry(options, MARK, "1");
}

static bool has_mark(const OrtSessionOptions *options, const char *mark) {
    int marked = 0;
    next.ReleaseStatus(next.HasSessionConfigEntry(options, mark, &marked));
    return marked;
}

static OrtStatus *create_session(const OrtEnv *env, const char *path,
                                 const OrtSessionOptions *options, OrtSession **out) {
    on_gpu = has_mark(options, MARK);
    captures = has_mark(options, CAPTURE_MARK);
    plan.shape = plan.is_stale = 0;
    name_model(model, sizeof model);
    if (switch_is_on("loading-is-slow", model)) usleep(600000);
    if (captures && switch_is_on("capturing-load-crashes", model)) abort();
    if (captures && switch_is_on("capture-is-refused", model))
        return next.CreateStatus(ORT_FAIL, "This session cannot use the graph capture feature");
    if (on_gpu && switch_is_on("gpu-load-crashes", model)) abort();
    if (on_gpu && switch_is_on("gpu-load-fails", model))
        return next.CreateStatus(ORT_FAIL, "CUDNN failure 3000: CUDNN_STATUS_NOT_SUPPORTED");
    return next.CreateSession(env, path, options, out);
}

static OrtStatus *create_proof(const OrtEnv *env, const void *bytes, size_t size,
                               const OrtSessionOptions *options, OrtSession **out) {
    on_gpu = has_mark(options, MARK) && !switch_is_on("proof-lands-on-cpu", visible_gpus());
    *model = '\0';
    has_own_kernels = memmem(bytes, size, "Neg", 3);
    return next.CreateSessionFromArray(env, bytes, size, options, out);
}

/* Det has no CUDA kernel in the real provider either. */
static OrtStatus *name_provider(const OrtEpAssignedSubgraph *subgraph, const char **name) {
    const OrtEpAssignedNode *const *nodes = NULL;
    size_t count = 0;
    const char *type = "";
    next.ReleaseStatus(next.EpAssignedSubgraph_GetNodes(subgraph, &nodes, &count));
    if (count) next.ReleaseStatus(next.EpAssignedNode_GetOperatorType(nodes[0], &type));
    if (!on_gpu || strcmp(type, "Det") == 0)
        return next.EpAssignedSubgraph_GetEpName(subgraph, name);
    *name = "CUDAExecutionProvider";
    return NULL;
}

static bool holds(const OrtValue *input, int number) {
    OrtTensorTypeAndShapeInfo *info = NULL;
    ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    size_t count = 0;
    void *data = NULL;
    next.ReleaseStatus(next.GetTensorTypeAndShape(input, &info));
    if (!info) return false;
    next.ReleaseStatus(next.GetTensorElementType(info, &type));
    next.ReleaseStatus(next.GetTensorShapeElementCount(info, &count));
    next.ReleaseTensorTypeAndShapeInfo(info);
    if (type != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT) return false;

    next.ReleaseStatus(next.GetTensorMutableData((OrtValue *)input, &data));
    for (const float *values = data; values && count; values++, count--)
        if (*values == (float)number) return true;
    return false;
}

/* Returns the first dimension, and a number that stands for them all. */
static int64_t read_shape(const OrtValue *input, uint64_t *shape) {
    ONNXTensorElementDataType type;
    const int64_t *dims = NULL;
    size_t rank = 0;
    next.ReleaseStatus(next.GetTensorElementTypeAndShapeDataReference(input, &type, &dims, &rank));
    *shape = 1;
    for (size_t axis = 0; axis < rank; axis++)
        *shape = *shape * 100003 + (uint64_t)dims[axis];
    return rank > 0 ? dims[0] : 0;
}

static void plan_for(const OrtValue *input) {
    uint64_t shape;
    read_shape(input, &shape);
    if (shape == plan.shape) return;
    record("Plan", "%lld", (long long)read_shape(input, &plan.shape));
    plan.is_stale = false;
    if (switch_is_on("planning-is-slow", model)) usleep(read_shape(input, &shape) > 2 ? 100000 : 0);
}

static const char *proof_failure(void) {
    /* As cuDNN does when it cannot load one of its parts. */
    if (switch_is_on("proof-crashes", visible_gpus())) abort();
    if (!switch_is_on("proof-fails", visible_gpus()) &&
        !(has_own_kernels && switch_is_on("only-cudnn-has-kernels", "")))
        return NULL;
    return "CUDA failure 209: no kernel image is available for execution on the device";
}

/* The real library would refuse to shrink an arena that it lacks. */
static OrtStatus *add_run_entry(OrtRunOptions *options, const char *key, const char *value) {
    if (!strstr(key, "shrinkage")) return next.AddRunConfigEntry(options, key, value);
    shrinks_gpu = strstr(value, "gpu:0");
    return next.AddRunConfigEntry(options, key, shrinks_gpu ? "cpu:0" : value);
}

/* The arena keeps what a run took, even a failed one, until a run shrinks it or its session ends.
 */
static void empty_arena(void) {
    char own[128];
    snprintf(own, sizeof own, "gpu-is-full.%s", visible_gpus());
    switch_take(own);
}

static bool runs_out_of_memory(const OrtValue *input) {
    bool fills = holds(input, FILLS_GPU);
    if (fills) switch_turn_on("gpu-is-full", visible_gpus());
    /* Another instance may have emptied the arena already. */
    bool is_full = fills || switch_is_on("gpu-is-full", visible_gpus());
    if (shrinks_gpu) empty_arena();
    return is_full;
}

static void release_session(OrtSession *session) {
    if (on_gpu && *model) empty_arena();
    next.ReleaseSession(session);
}

static const char *model_failure(const OrtValue *input) {
    if (runs_out_of_memory(input))
        return "Failed to allocate memory for requested buffer of size 1073741824";
    if (holds(input, CRASHES) || switch_is_on("gpu-run-crashes", model)) abort();
    if (holds(input, POISONS) || switch_take("poison-once")) poison();
    if (is_poisoned()) return ILLEGAL_ADDRESS;
    if (holds(input, UPSETS_CUDNN)) return "CUDNN failure 5000: CUDNN_STATUS_EXECUTION_FAILED";
    return holds(input, IS_REJECTED) ? "the stand-in rejects this input" : NULL;
}

OrtStatus *gpu_begin_run(const OrtValue *input, bool replays) {
    uint64_t shape;
    record("Rows", "%lld", (long long)read_shape(input, &shape));
    if (!replays) plan_for(input);
    if (!replays && switch_is_on("launching-is-slow", model)) usleep(3000);
    if (replays && switch_is_on("replaying-is-slow", model)) usleep(3000);
    const char *failure = model_failure(input);
    return failure ? next.CreateStatus(ORT_FAIL, failure) : NULL;
}

/* The old plan computes something, whatever the input is. */
static OrtStatus *run_stale_plan(OrtValue **output) {
    OrtAllocator *heap = NULL;
    record("StalePlan", "%s", model);
    next.ReleaseStatus(next.GetAllocatorWithDefaultOptions(&heap));
    return *output ? NULL
                   : next.CreateTensorAsOrtValue(heap, (int64_t[]){0}, 1,
                                                 ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, output);
}

/* Another batch size takes other kernels, and a deep model's rounding then differs this much. */
static void round_differently(OrtValue *output) {
    uint64_t shape;
    size_t size = 0;
    float *values = NULL;
    if (read_shape(output, &shape) < 2 || !switch_is_on("rounding-is-coarse", model)) return;
    next.ReleaseStatus(next.GetTensorSizeInBytes(output, &size));
    next.ReleaseStatus(next.GetTensorMutableData(output, (void **)&values));
    for (size_t i = 0; values && i < size / sizeof *values; i++)
        values[i] *= 1.01F;
}

/* Like the real one, it fills a caller's output of any shape that has the right size. */
static OrtStatus *copy_from_gpu(OrtValue *computed, OrtValue *given) {
    size_t size = 0, room = 0;
    void *from = NULL, *to = NULL;
    next.ReleaseStatus(next.GetTensorSizeInBytes(computed, &size));
    next.ReleaseStatus(next.GetTensorSizeInBytes(given, &room));
    next.ReleaseStatus(next.GetTensorMutableData(computed, &from));
    next.ReleaseStatus(next.GetTensorMutableData(given, &to));
    if (size == room && from && to) memcpy(to, from, size);
    next.ReleaseValue(computed);
    return size == room ? NULL : next.CreateStatus(ORT_FAIL, "Tensor size mismatch");
}

static OrtStatus *run(OrtSession *session, const OrtRunOptions *options,
                      const char *const *input_names, const OrtValue *const *inputs,
                      size_t input_count, const char *const *output_names, size_t output_count,
                      OrtValue **outputs) {
    bool of_model = on_gpu && *model && input_count;
    if (on_gpu && !*model && proof_failure()) return next.CreateStatus(ORT_FAIL, proof_failure());
    OrtStatus *status = of_model ? gpu_begin_run(inputs[0], false) : NULL;
    if (status) return status;
    if (of_model && plan.is_stale && output_count == 1) return run_stale_plan(outputs);

    OrtValue *computed = NULL;
    bool copies = on_gpu && output_count == 1 && outputs[0];
    status = next.Run(session, options, input_names, inputs, input_count, output_names,
                      output_count, copies ? &computed : outputs);
    if (of_model && status) plan.is_stale = strstr(next.GetErrorMessage(status), "Conv node");
    if (of_model && !status && !copies) round_differently(outputs[0]);
    return copies && !status ? copy_from_gpu(computed, outputs[0]) : status;
}

void offer_cuda(OrtApi *api) {
    next = *api;
    api->GetAvailableProviders = list_providers;
    api->ReleaseAvailableProviders = release_providers;
    api->CreateCUDAProviderOptions = create_options;
    api->UpdateCUDAProviderOptions = update_options;
    api->ReleaseCUDAProviderOptions = release_options;
    api->SessionOptionsAppendExecutionProvider_CUDA_V2 = append;
    api->CreateSession = create_session;
    api->CreateSessionFromArray = create_proof;
    api->EpAssignedSubgraph_GetEpName = name_provider;
    api->AddRunConfigEntry = add_run_entry;
    api->ReleaseSession = release_session;
    api->Run = run;
}
