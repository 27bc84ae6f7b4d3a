#include "providers/nvml.h"

#include "base/log.h"
#include "providers/library.h"
#include "providers/nvidia_api.h"

static struct {
    POINTER_TO(nvmlInit_v2) init;
    POINTER_TO(nvmlShutdown) shut_down;
    POINTER_TO(nvmlDeviceGetHandleByUUID) find;
    POINTER_TO(nvmlDeviceGetUtilizationRates) get_rates;
    POINTER_TO(nvmlDeviceGetMemoryInfo) get_memory;
    POINTER_TO(nvmlDeviceGetPowerUsage) get_power;
    bool started;
    nvmlDevice_t gpu;
} nvml;

static bool bind_functions(void *library, error *err) {
    return library_bind(library, "nvmlInit_v2", (void *)&nvml.init, err) &&
           library_bind(library, "nvmlShutdown", (void *)&nvml.shut_down, err) &&
           library_bind(library, "nvmlDeviceGetHandleByUUID", (void *)&nvml.find, err) &&
           library_bind(library, "nvmlDeviceGetUtilizationRates", (void *)&nvml.get_rates, err) &&
           library_bind(library, "nvmlDeviceGetMemoryInfo", (void *)&nvml.get_memory, err) &&
           library_bind(library, "nvmlDeviceGetPowerUsage", (void *)&nvml.get_power, err);
}

/* By UUID, because NVML ignores CUDA_VISIBLE_DEVICES and numbers the GPUs in its own way. */
void nvml_open(const char *uuid) {
    library_fault fault = {.err.text = "NVML does not know this GPU"};
    void *library = library_open("libnvidia-ml.so.1", "", &fault);
    nvml.started = library && bind_functions(library, &fault.err) && nvml.init() == NVML_SUCCESS;
    if (nvml.started && nvml.find(uuid, &nvml.gpu) == NVML_SUCCESS) return;
    nvml_close();
    log_warning("there will be no GPU metrics: %s", fault.err.text);
}

void nvml_close(void) {
    if (nvml.started) nvml.shut_down();
    nvml.started = false;
}

void nvml_read(uint64_t out[GAUGE_COUNT]) {
    nvmlUtilization_t rates;
    nvmlMemory_t memory;
    unsigned milliwatts;
    if (!nvml.started) return;
    if (nvml.get_rates(nvml.gpu, &rates) == NVML_SUCCESS) out[GAUGE_BUSY_PERCENT] = rates.gpu;
    if (nvml.get_power(nvml.gpu, &milliwatts) == NVML_SUCCESS) out[GAUGE_MILLIWATTS] = milliwatts;
    if (nvml.get_memory(nvml.gpu, &memory) == NVML_SUCCESS) {
        out[GAUGE_USED_BYTES] = memory.used;
        out[GAUGE_TOTAL_BYTES] = memory.total;
    }
}
