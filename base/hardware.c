#include "base/hardware.h"

const char *const provider_names[PROVIDER_COUNT] = {
    [PROVIDER_CUDA] = "cuda",
    [PROVIDER_WEBGPU] = "webgpu",
    [PROVIDER_OPENVINO] = "openvino",
    [PROVIDER_CPU] = "cpu",
};

const char *const path_names[PATH_COUNT] = {"plain", "bound", "captured"};

bool provider_find(bytes name, provider_id *out) {
    for (*out = 0; *out < PROVIDER_COUNT; ++*out)
        if (bytes_are(name, provider_names[*out])) return true;
    return false;
}
