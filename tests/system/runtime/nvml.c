/* Stands in for libnvidia-ml.so.1. Like the real one it ignores CUDA_VISIBLE_DEVICES, and each GPU
 * of driver.c has figures of its own. */
#include <string.h>

#include "stand_in.h"

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9 };

typedef struct {
    unsigned gpu, memory;
} utilization;

typedef struct {
    unsigned long long total, free, used;
} memory;

static const unsigned gpus[] = {0, 1, 2, 3, 4, 5, 6, 7};

int nvmlInit_v2(void) {
    return switch_is_on("nvml-fails", "") ? DRIVER_NOT_LOADED : SUCCESS;
}

int nvmlShutdown(void) {
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, const unsigned **gpu) {
    for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++) {
        char own[] = "GPU-aNaNaNaN-aNaN-aNaN-aNaN-aNaNaNaNaNaN";
        for (char *digit = own; (digit = strchr(digit, 'N'));)
            *digit = (char)('0' + i);
        *gpu = &gpus[i];
        if (strcmp(uuid, own) == 0) return SUCCESS;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetUtilizationRates(const unsigned *gpu, utilization *percent) {
    *percent = (utilization){.gpu = switch_is_on("gpu-is-busy", "") ? 100 : 10 + *gpu, .memory = 1};
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const unsigned *gpu, memory *bytes) {
    bytes->total = 16ULL << 30;
    bytes->used = (1ULL + *gpu) << 30;
    bytes->free = bytes->total - bytes->used;
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(const unsigned *gpu, unsigned *milliwatts) {
    if (switch_is_on("power-is-unknown", "")) return NOT_SUPPORTED;
    *milliwatts = 50500 + 1000 * *gpu;
    return SUCCESS;
}
