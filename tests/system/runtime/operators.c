/* A library for --op-library. Its one operator is DOMAIN:Step, which adds STEP to a float tensor.
 */
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static const OrtApi *ort;

__attribute__((constructor)) static void announce(void) {
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    fprintf(stderr, DOMAIN " is loaded %s a network\n", fd < 0 ? "without" : "with");
    if (fd >= 0) close(fd);
}

static OrtStatus *add_step(OrtKernelContext *context, const OrtValue *in,
                           const OrtTensorTypeAndShapeInfo *form) {
    int64_t count;
    OrtValue *out;
    float *from, *to;
    OrtStatus *failure = ort->GetDimensions(form, &count, 1);
    if (!failure) failure = ort->KernelContext_GetOutput(context, 0, &count, 1, &out);
    if (!failure) failure = ort->GetTensorMutableData((OrtValue *)in, (void **)&from);
    if (!failure) failure = ort->GetTensorMutableData(out, (void **)&to);
    for (int64_t i = 0; !failure && i < count; i++)
        to[i] = from[i] + STEP;
    return failure;
}

static OrtStatus *compute(void *kernel, OrtKernelContext *context) {
    (void)kernel;
    const OrtValue *in;
    OrtTensorTypeAndShapeInfo *form = NULL;
    OrtStatus *failure = ort->KernelContext_GetInput(context, 0, &in);
    if (!failure) failure = ort->GetTensorTypeAndShape(in, &form);
    if (!failure) failure = add_step(context, in, form);
    ort->ReleaseTensorTypeAndShapeInfo(form);
    return failure;
}

static OrtStatus *create_kernel(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info,
                                void **kernel) {
    (void)op, (void)api, (void)info;
    *kernel = NULL;
    return NULL;
}

static void destroy_kernel(void *kernel) {
    (void)kernel;
}

static const char *name(const OrtCustomOp *op) {
    (void)op;
    return "Step";
}

static const char *on_the_cpu(const OrtCustomOp *op) {
    (void)op;
    return NULL;
}

static size_t one(const OrtCustomOp *op) {
    (void)op;
    return 1;
}

static ONNXTensorElementDataType floats(const OrtCustomOp *op, size_t index) {
    (void)op, (void)index;
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

static OrtCustomOpInputOutputCharacteristic required(const OrtCustomOp *op, size_t index) {
    (void)op, (void)index;
    return INPUT_OUTPUT_REQUIRED;
}

static OrtMemType usual_memory(const OrtCustomOp *op, size_t index) {
    (void)op, (void)index;
    return OrtMemTypeDefault;
}

static const OrtCustomOp step = {.version = 16,
                                 .GetName = name,
                                 .GetExecutionProviderType = on_the_cpu,
                                 .GetInputType = floats,
                                 .GetInputTypeCount = one,
                                 .GetOutputType = floats,
                                 .GetOutputTypeCount = one,
                                 .GetInputCharacteristic = required,
                                 .GetOutputCharacteristic = required,
                                 .GetInputMemoryType = usual_memory,
                                 .CreateKernelV2 = create_kernel,
                                 .KernelComputeV2 = compute,
                                 .KernelDestroy = destroy_kernel};

static OrtCustomOpDomain *domain;

__attribute__((destructor)) static void release_domain(void) {
    if (domain) ort->ReleaseCustomOpDomain(domain);
}

OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
    OrtStatus *failure = NULL;
    if (!domain) {
        ort = base->GetApi(step.version);
        failure = ort->CreateCustomOpDomain(DOMAIN, &domain);
        if (!failure) failure = ort->CustomOpDomain_Add(domain, &step);
    }
    return failure ? failure : ort->AddCustomOpDomain(options, domain);
}
