/* The stand-in CUDA provider's device memory and graphs. The memory is the host's, and a replay is
 * an ordinary run unless a switch makes it stale. What the real provider would punish, perhaps only
 * by a wrong answer, is recorded as a Misuse. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stand_in.h"
#include "wrapper.h"

enum { MOST_BINDINGS = 64, MOST_GRAPHS = 64, MOST_ALLOCATORS = 64 };

static OrtApi next;

static OrtMemoryInfo *gpu_memory, *cpu_memory;
static const char listed_gpu;
static atomic_bool has_copier, capturing;
static atomic_int bare_allocators, at_work;

/* Of this thread's session. */
static _Thread_local struct {
    struct {
        const OrtIoBinding *io;
        const OrtValue *first_input;
    } bindings[MOST_BINDINGS];
    const OrtIoBinding *graphs[MOST_GRAPHS];
    bool has_graphs;
    const OrtAllocator *allocators[MOST_ALLOCATORS], *pinned;
} own;

static void require(bool kept, const char *rule) {
    if (!kept) record("Misuse", "%s", rule);
}

static void begin_work(void) {
    at_work++;
    require(!capturing, "work on another thread spoils a capture");
}

static OrtStatus *end_work(OrtStatus *status) {
    at_work--;
    return status;
}

static bool is_on(const char *name) {
    return switch_is_on(name, gpu_model());
}

static OrtStatus *register_library(OrtEnv *env, const char *name, const char *path) {
    (void)env, (void)name;
    record("RegisterExecutionProviderLibrary", "%s", strrchr(path, '/') + 1);
    if (is_on("copier-crashes")) abort();
    if (is_on("copier-fails")) return next.CreateStatus(ORT_FAIL, "Failed to load library");
    has_copier = true;
    bare_allocators = is_on("gpu-is-unlisted") ? 0 : 3;
    return NULL;
}

static OrtStatus *unregister_library(OrtEnv *env, const char *name) {
    (void)env;
    record("UnregisterExecutionProviderLibrary", "%s", name);
    has_copier = false;
    return NULL;
}

static OrtStatus *list_devices(const OrtEnv *env, const OrtEpDevice *const **out, size_t *count) {
    static const OrtEpDevice *const devices[] = {(const OrtEpDevice *)&listed_gpu};
    (void)env;
    *out = devices;
    *count = has_copier && !is_on("gpu-is-unlisted");
    return NULL;
}

static const char *name_device(const OrtEpDevice *device) {
    (void)device;
    return "CUDAExecutionProvider";
}

static OrtStatus *release_shared(OrtEnv *env, const OrtEpDevice *device, OrtDeviceMemoryType type) {
    (void)env, (void)device;
    bare_allocators &= type == OrtDeviceMemoryType_DEFAULT ? ~1 : ~2;
    return NULL;
}

static OrtStatus *create_session(const OrtEnv *env, const char *path,
                                 const OrtSessionOptions *options, OrtSession **out) {
    require(!bare_allocators, "the shared allocators take the place of a session's arenas");
    begin_work();
    return end_work(next.CreateSession(env, path, options, out));
}

static void release_session(OrtSession *session) {
    for (size_t i = 0; i < MOST_ALLOCATORS; i++)
        require(!own.allocators[i], "an allocator outlives its session");
    for (size_t i = 0; i < MOST_BINDINGS; i++)
        require(!own.bindings[i].io, "a binding outlives its session");
    memset(&own, 0, sizeof own);
    begin_work();
    next.ReleaseSession(session);
    end_work(NULL);
}

static OrtStatus *place_on_gpu(const OrtSession *session, const OrtMemoryInfo **places,
                               size_t count) {
    (void)session;
    for (size_t i = 0; i < count; i++)
        places[i] = gpu_memory;
    return NULL;
}

static void replace_allocator(const OrtAllocator *old, const OrtAllocator *new) {
    for (size_t i = 0; i < MOST_ALLOCATORS; i++) {
        if (own.allocators[i] != old) continue;
        own.allocators[i] = new;
        return;
    }
}

static OrtStatus *create_allocator(const OrtSession *session, const OrtMemoryInfo *kind,
                                   OrtAllocator **out) {
    const char *name = "";
    next.ReleaseStatus(next.MemoryInfoGetName(kind, &name));
    if (strncmp(name, "Cuda", 4) != 0) return next.CreateAllocator(session, kind, out);
    OrtStatus *status = next.CreateAllocator(session, cpu_memory, out);
    if (!status) replace_allocator(NULL, *out);
    if (!status && strcmp(name, "CudaPinned") == 0) own.pinned = *out;
    return status;
}

static void release_allocator(OrtAllocator *allocator) {
    replace_allocator(allocator, NULL);
    next.ReleaseAllocator(allocator);
}

static OrtStatus *create_tensor(OrtAllocator *allocator, const int64_t *dims, size_t rank,
                                ONNXTensorElementDataType type, OrtValue **out) {
    bool is_ours = false;
    for (size_t i = 0; i < MOST_ALLOCATORS; i++)
        is_ours |= own.allocators[i] == allocator;
    if (!is_ours) return next.CreateTensorAsOrtValue(allocator, dims, rank, type, out);
    record(allocator == own.pinned ? "PinnedTensor" : "DeviceTensor", "%lld",
           rank > 0 ? (long long)dims[0] : 1);
    if (is_on("buffers-do-not-fit"))
        return next.CreateStatus(ORT_FAIL,
                                 "Failed to allocate memory for requested buffer of size 8");
    begin_work();
    return end_work(next.CreateTensorAsOrtValue(allocator, dims, rank, type, out));
}

static OrtStatus *copy_tensors(const OrtEnv *env, const OrtValue *const *from, OrtValue *const *to,
                               OrtSyncStream *stream, size_t count) {
    (void)env, (void)stream;
    if (!has_copier) return next.CreateStatus(ORT_FAIL, "Data transfer implementation not found");
    begin_work();
    for (size_t i = 0; i < count; i++) {
        size_t size = 0, room = 0;
        const void *source = NULL;
        void *target = NULL;
        next.ReleaseStatus(next.GetTensorSizeInBytes(from[i], &size));
        next.ReleaseStatus(next.GetTensorSizeInBytes(to[i], &room));
        next.ReleaseStatus(next.GetTensorData(from[i], &source));
        next.ReleaseStatus(next.GetTensorMutableData(to[i], &target));
        require(size == room, "a copy checks no size");
        if (size == room && source && target) memcpy(target, source, size);
    }
    return end_work(NULL);
}

static size_t find_binding(const OrtIoBinding *io) {
    size_t i = 0;
    while (i < MOST_BINDINGS && own.bindings[i].io != io)
        i++;
    return i;
}

static OrtStatus *bind_input(OrtIoBinding *io, const char *name, const OrtValue *value) {
    size_t vacant = find_binding(NULL);
    if (vacant == MOST_BINDINGS) abort();
    if (find_binding(io) == MOST_BINDINGS) {
        own.bindings[vacant].io = io;
        own.bindings[vacant].first_input = value;
    }
    return next.BindInput(io, name, value);
}

static void release_binding(OrtIoBinding *io) {
    size_t i = find_binding(io);
    if (i < MOST_BINDINGS) own.bindings[i].io = NULL;
    next.ReleaseIoBinding(io);
}

/* -1 for an ordinary run. As in the real provider, one that names no graph has number 0. */
static long graph_of(const OrtRunOptions *options) {
    const char *text = options ? next.GetRunConfigEntry(options, "gpu_graph_id") : NULL;
    return !gpu_session_captures() ? -1 : text ? strtol(text, NULL, 10) : 0;
}

static OrtStatus *launch(OrtSession *session, const OrtIoBinding *io, bool replays) {
    size_t i = find_binding(io);
    OrtStatus *status =
        i < MOST_BINDINGS ? gpu_begin_run(own.bindings[i].first_input, replays) : NULL;
    return status ? status : next.RunWithBinding(session, NULL, io);
}

static OrtStatus *capture(OrtSession *session, const OrtIoBinding *io, long graph) {
    record("Capture", "%ld", graph);
    own.graphs[graph] = io;
    own.has_graphs = true;
    if (is_on("capture-crashes")) abort();
    while (is_on("capture-hangs"))
        usleep(10000);
    if (is_on("capture-fails"))
        return next.CreateStatus(
            ORT_FAIL, "CUDA failure 900: operation not permitted when stream is capturing");
    capturing = true;
    require(at_work == 0, "work on another thread spoils a capture");
    usleep(2000);
    OrtStatus *status = launch(session, io, false);
    capturing = false;
    return status;
}

/* As a stale part of an output would be, beside much larger values. */
static void flip_lowest_bit(const OrtIoBinding *io) {
    OrtAllocator *heap = NULL;
    OrtValue **outputs = NULL;
    size_t count = 0;
    unsigned char *data = NULL;
    next.ReleaseStatus(next.GetAllocatorWithDefaultOptions(&heap));
    next.ReleaseStatus(next.GetBoundOutputValues(io, heap, &outputs, &count));
    next.ReleaseStatus(next.GetTensorMutableData(outputs[0], (void **)&data));
    *data ^= 1;
    for (size_t i = 0; i < count; i++)
        next.ReleaseValue(outputs[i]);
    heap->Free(heap, (void *)outputs);
}

static OrtStatus *run_bound(OrtSession *session, const OrtRunOptions *options,
                            const OrtIoBinding *io) {
    long graph = graph_of(options);
    if (graph >= MOST_GRAPHS) abort();
    if (graph >= 0 && !own.graphs[graph]) return capture(session, io, graph);
    require(graph < 0 || own.graphs[graph] == io, "a graph is replayed with other buffers");
    record(graph < 0 ? "BoundRun" : "Replay", "%p", (void *)session);
    if (graph >= 0 && is_on("replay-crashes")) abort();
    if (is_on(graph < 0 ? "outputs-are-unwritten" : "graph-is-stale")) return NULL;
    begin_work();
    OrtStatus *status = launch(session, io, graph >= 0);
    if (!status && graph >= 0 && is_on("graph-is-slightly-off")) flip_lowest_bit(io);
    return end_work(status);
}

static OrtStatus *run(OrtSession *session, const OrtRunOptions *options,
                      const char *const *input_names, const OrtValue *const *inputs,
                      size_t input_count, const char *const *output_names, size_t output_count,
                      OrtValue **outputs) {
    const char *shrinks =
        options ? next.GetRunConfigEntry(options, "memory.enable_memory_arena_shrinkage") : NULL;
    require(graph_of(options) < 0, "a run without lasting buffers captures");
    require(!own.has_graphs || !shrinks || !*shrinks, "shrinking frees a graph's memory");
    begin_work();
    return end_work(next.Run(session, options, input_names, inputs, input_count, output_names,
                             output_count, outputs));
}

__attribute__((destructor)) static void release_memory_kinds(void) {
    if (gpu_memory) next.ReleaseMemoryInfo(gpu_memory);
    if (cpu_memory) next.ReleaseMemoryInfo(cpu_memory);
}

void offer_graphs(OrtApi *api) {
    next = *api;
    next.ReleaseStatus(
        next.CreateMemoryInfo("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault, &gpu_memory));
    next.ReleaseStatus(
        next.CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &cpu_memory));
    api->RegisterExecutionProviderLibrary = register_library;
    api->UnregisterExecutionProviderLibrary = unregister_library;
    api->GetEpDevices = list_devices;
    api->EpDevice_EpName = name_device;
    api->ReleaseSharedAllocator = release_shared;
    api->CreateSession = create_session;
    api->ReleaseSession = release_session;
    api->SessionGetMemoryInfoForInputs = place_on_gpu;
    api->SessionGetMemoryInfoForOutputs = place_on_gpu;
    api->CreateAllocator = create_allocator;
    api->ReleaseAllocator = release_allocator;
    api->CreateTensorAsOrtValue = create_tensor;
    api->CopyTensors = copy_tensors;
    api->BindInput = bind_input;
    api->ReleaseIoBinding = release_binding;
    api->RunWithBinding = run_bound;
    api->Run = run;
}
