/* What inferd's runs are compared with: ONNX Runtime with its own defaults, called in a loop on one
 * thread. A run goes from the host's memory to the host's memory. Of inferd it shares only the
 * loading of the library. The process is short-lived, so it frees nothing.
 *
 * The model has one input, "x", and one output, "y". INPUT holds one row of x, which is repeated.
 * OUTPUT gets y. The mean time of a run is printed, in milliseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "providers/runtime.h"

enum { RUNTIME = 1, PROVIDER, MODEL, PATH, ROWS, SECONDS, INPUT, OUTPUT, ARGUMENT_COUNT };
enum { WARM_UP_RUNS = 5, MOST_AXES = 8 };

typedef struct trial {
    OrtEnv *env;
    OrtSession *session;
    OrtAllocator *host;
    OrtValue *x, *y;
    OrtValue *device_x, *device_y;
    OrtIoBinding *binding; /* NULL for plain runs */
} trial;

static void require(bool ok, const error *err) {
    if (ok) return;
    fprintf(stderr, "%s\n", err->text);
    _exit(EXIT_FAILURE);
}

static void must(OrtStatus *status) {
    error err;
    require(ort_ok(status, &err), &err);
}

static void attach_cuda(OrtSessionOptions *options, const char *captures) {
    OrtCUDAProviderOptionsV2 *cuda;
    must(ort->CreateCUDAProviderOptions(&cuda));
    must(ort->UpdateCUDAProviderOptions(cuda, (const char *[]){"enable_cuda_graph"}, &captures, 1));
    must(ort->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda));
}

static void attach_webgpu(OrtEnv *env, OrtSessionOptions *options, const char *plugin,
                          const char *captures) {
    const OrtEpDevice *const *devices;
    size_t count, i = 0;
    must(ort->RegisterExecutionProviderLibrary(env, "webgpu", plugin));
    must(ort->GetEpDevices(env, &devices, &count));
    while (i < count && strcmp(ort->EpDevice_EpName(devices[i]), "WebGpuExecutionProvider") != 0)
        i++;
    require(i < count, &(error){.text = "the plugin lists no device"});
    must(ort->SessionOptionsAppendExecutionProvider_V2(
        options, env, &devices[i], 1, (const char *[]){"enableGraphCapture"}, &captures, 1));
}

static void open_session(trial *t, char **arguments) {
    OrtSessionOptions *options;
    bool is_cuda = strstr(path_name(arguments[PROVIDER]), "cuda");
    bool is_plain = strcmp(arguments[PATH], "plain") == 0;
    const char *captures = strcmp(arguments[PATH], "captured") == 0 ? "1" : "0";
    must(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "in_process", &t->env));
    must(ort->CreateSessionOptions(&options));
    if (is_cuda)
        attach_cuda(options, captures);
    else
        attach_webgpu(t->env, options, arguments[PROVIDER], captures);
    must(ort->CreateSession(t->env, arguments[MODEL], options, &t->session));

    if (is_cuda && !is_plain) {
        /* CopyTensors knows only the providers that are registered as libraries. */
        must(ort->RegisterExecutionProviderLibrary(t->env, "cuda", arguments[PROVIDER]));
        OrtMemoryInfo *pinned;
        must(ort->CreateMemoryInfo("CudaPinned", OrtDeviceAllocator, 0, OrtMemTypeCPUOutput,
                                   &pinned));
        must(ort->CreateAllocator(t->session, pinned, &t->host));
    } else {
        must(ort->GetAllocatorWithDefaultOptions(&t->host));
    }
}

static OrtValue *new_tensor(OrtAllocator *allocator, const OrtTypeInfo *like, int64_t rows) {
    const OrtTensorTypeAndShapeInfo *info;
    ONNXTensorElementDataType type;
    int64_t dims[MOST_AXES];
    size_t rank;
    OrtValue *tensor;
    must(ort->CastTypeInfoToTensorInfo(like, &info));
    must(ort->GetTensorElementType(info, &type));
    must(ort->GetDimensionsCount(info, &rank));
    require(rank <= MOST_AXES, &(error){.text = "a tensor has too many axes"});
    must(ort->GetDimensions(info, dims, rank));
    dims[0] = rows;
    must(ort->CreateTensorAsOrtValue(allocator, dims, rank, type, &tensor));
    return tensor;
}

static void make_tensors(trial *t, int64_t rows, bool binds) {
    OrtTypeInfo *x, *y;
    must(ort->SessionGetInputTypeInfo(t->session, 0, &x));
    must(ort->SessionGetOutputTypeInfo(t->session, 0, &y));
    t->x = new_tensor(t->host, x, rows);
    t->y = new_tensor(t->host, y, rows);
    if (!binds) return;

    const OrtMemoryInfo *place;
    OrtAllocator *device;
    must(ort->SessionGetMemoryInfoForOutputs(t->session, &place, 1));
    must(ort->CreateAllocator(t->session, place, &device));
    t->device_x = new_tensor(device, x, rows);
    t->device_y = new_tensor(device, y, rows);
    must(ort->CreateIoBinding(t->session, &t->binding));
    must(ort->BindInput(t->binding, "x", t->device_x));
    must(ort->BindOutput(t->binding, "y", t->device_y));
}

static char *contents(OrtValue *tensor, size_t *size) {
    void *data;
    must(ort->GetTensorSizeInBytes(tensor, size));
    must(ort->GetTensorMutableData(tensor, &data));
    return data;
}

static void fill(OrtValue *tensor, const char *file, size_t rows) {
    buffer row = {0};
    error err;
    size_t size;
    char *data = contents(tensor, &size);
    require(file_read(file, size + 1, &row, &err), &err);
    require(row.size * rows == size, &(error){.text = "INPUT is not one row of x"});
    for (size_t i = 0; i < rows; i++)
        memcpy(data + i * row.size, row.data, row.size);
}

static void run(trial *t) {
    if (!t->binding) {
        must(ort->Run(t->session, NULL, (const char *[]){"x"}, (const OrtValue *[]){t->x}, 1,
                      (const char *[]){"y"}, 1, &t->y));
        return;
    }
    must(ort->CopyTensors(t->env, (const OrtValue *[]){t->x}, &t->device_x, NULL, 1));
    must(ort->RunWithBinding(t->session, NULL, t->binding));
    must(ort->CopyTensors(t->env, (const OrtValue *[]){t->device_y}, &t->y, NULL, 1));
}

static double mean_seconds(trial *t, double seconds) {
    for (int i = 0; i < WARM_UP_RUNS; i++)
        run(t);
    uint64_t start = clock_now();
    for (unsigned runs = 1;; runs++) {
        run(t);
        double elapsed = clock_seconds(clock_now() - start);
        if (elapsed >= seconds) return elapsed / runs;
    }
}

int main(int count, char **arguments) {
    runtime library = {0};
    trial t = {0};
    error err;
    long rows = count == ARGUMENT_COUNT ? strtol(arguments[ROWS], NULL, 10) : 0;
    require(rows > 0, &(error){.text = "Usage: in_process RUNTIME PROVIDER_LIBRARY MODEL "
                                       "plain|bound|captured ROWS SECONDS INPUT OUTPUT"});
    require(runtime_load(&library, arguments[RUNTIME], &err), &err);
    open_session(&t, arguments);
    make_tensors(&t, rows, strcmp(arguments[PATH], "plain") != 0);
    fill(t.x, arguments[INPUT], (size_t)rows);

    printf("%f\n", 1e3 * mean_seconds(&t, strtod(arguments[SECONDS], NULL)));

    bytes y;
    y.data = contents(t.y, &y.size);
    require(file_replace(arguments[OUTPUT], y, &err), &err);
    /* The libraries' destructors would meet a live session. */
    _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
