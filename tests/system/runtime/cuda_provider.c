/* A CUDA provider that computes on the CPU, and that fails on demand as the real one can. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"
#include "wrapper.h"

#define MARK "stand_in.cuda"
#define ILLEGAL_ADDRESS "CUDA failure 700: an illegal memory access was encountered"

/* An input that holds one of these numbers has that effect on a GPU, and none on the CPU. */
enum { POISONS = 666001, CRASHES = 666002, IS_REJECTED = 666003, FILLS_GPU = 666004 };

static OrtApi next;

/* A thread has one session at a time. The model is empty for the proof of the device. */
static _Thread_local bool on_gpu, shrinks_gpu;
static _Thread_local char model[NAME_MAX + 1];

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
    *out = malloc(1);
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
    (void)options;
    record("UpdateCUDAProviderOptions", "%zu", count);
    for (size_t i = 0; i < count; i++) {
        char problem[256];
        snprintf(problem, sizeof problem, "Unknown provider option: \"%s\".", keys[i]);
        if (!is_option(keys[i])) return next.CreateStatus(ORT_INVALID_ARGUMENT, problem);
        record("CUDAProviderOption", "%s=%s", keys[i], values[i]);
    }
    return NULL;
}

static OrtStatus *append(OrtSessionOptions *options, const OrtCUDAProviderOptionsV2 *cuda) {
    (void)cuda;
    return next.AddSessionConfigEntry(options, MARK, "1");
}

static bool is_marked(const OrtSessionOptions *options) {
    int marked = 0;
    next.ReleaseStatus(next.HasSessionConfigEntry(options, MARK, &marked));
    return marked;
}

static OrtStatus *create_session(const OrtEnv *env, const char *path,
                                 const OrtSessionOptions *options, OrtSession **out) {
    on_gpu = is_marked(options);
    name_model(model, sizeof model);
    if (on_gpu && switch_is_on("gpu-load-crashes", model)) abort();
    if (on_gpu && switch_is_on("gpu-load-fails", model))
        return next.CreateStatus(ORT_FAIL, "CUDNN failure 3000: CUDNN_STATUS_NOT_SUPPORTED");
    return next.CreateSession(env, path, options, out);
}

static OrtStatus *create_proof(const OrtEnv *env, const void *bytes, size_t size,
                               const OrtSessionOptions *options, OrtSession **out) {
    on_gpu = is_marked(options) && !switch_is_on("proof-lands-on-cpu", visible_gpus());
    *model = '\0';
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

static void record_rows(const OrtValue *input) {
    OrtTensorTypeAndShapeInfo *info = NULL;
    int64_t rows = 0;
    next.ReleaseStatus(next.GetTensorTypeAndShape(input, &info));
    if (!info) return;
    next.ReleaseStatus(next.GetDimensions(info, &rows, 1));
    next.ReleaseTensorTypeAndShapeInfo(info);
    record("Rows", "%lld", (long long)rows);
}

static const char *proof_failure(void) {
    /* As cuDNN does when it cannot load one of its parts. */
    if (switch_is_on("proof-crashes", visible_gpus())) abort();
    if (!switch_is_on("proof-fails", visible_gpus())) return NULL;
    return "CUDA failure 209: no kernel image is available for execution on the device";
}

/* The real library would refuse to shrink an arena that it lacks. */
static OrtStatus *add_run_entry(OrtRunOptions *options, const char *key, const char *value) {
    shrinks_gpu = strstr(value, "gpu:0");
    return next.AddRunConfigEntry(options, key, shrinks_gpu ? "cpu:0" : value);
}

/* The arena keeps what a run took, even a failed one, unless that run shrinks it. */
static bool runs_out_of_memory(const OrtValue *input) {
    if (holds(input, FILLS_GPU)) switch_turn_on("gpu-is-full", visible_gpus());
    char own[128];
    snprintf(own, sizeof own, "gpu-is-full.%s", visible_gpus());
    return shrinks_gpu ? switch_take(own) : switch_is_on("gpu-is-full", visible_gpus());
}

static const char *model_failure(const OrtValue *input) {
    record_rows(input);
    if (runs_out_of_memory(input))
        return "Failed to allocate memory for requested buffer of size 1073741824";
    if (holds(input, CRASHES) || switch_is_on("gpu-run-crashes", model)) abort();
    if (holds(input, POISONS) || switch_take("poison-once")) poison();
    if (is_poisoned()) return ILLEGAL_ADDRESS;
    return holds(input, IS_REJECTED) ? "the stand-in rejects this input" : NULL;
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
    if (on_gpu && input_count) {
        const char *failure = *model ? model_failure(inputs[0]) : proof_failure();
        if (failure) return next.CreateStatus(ORT_FAIL, failure);
    }
    OrtValue *computed = NULL;
    bool copies = on_gpu && output_count == 1 && outputs[0];
    OrtStatus *status = next.Run(session, options, input_names, inputs, input_count, output_names,
                                 output_count, copies ? &computed : outputs);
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
    api->Run = run;
}
