/* Stands in for libcuda.so.1, on a machine with $STAND_IN_GPUS GPUs. Every byte of the UUID of
 * GPU N is 0xa0 + N. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    STUB_LIBRARY = 34,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    ILLEGAL_ADDRESS = 700,
    NOT_SUPPORTED = 801,
    SYSTEM_NOT_READY = 802,
};
enum { MOST_GPUS = 8, FIRST_UUID_BYTE = 0xa0, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
enum { COMPUTE_MODE = 20, EXCLUSIVE_PROCESS = 3 };

/* The machine's number for each visible GPU. The address of an element serves as its context. */
static int gpus[MOST_GPUS];
static int gpu_count;
static _Thread_local void *current;

/* -1 unless the entry starts with a number or a UUID. */
static long read_entry(const char *entry) {
    char *end;
    if (strncmp(entry, "GPU-", 4) == 0 && strlen(entry) >= 6)
        return strtol((char[]){entry[4], entry[5], '\0'}, NULL, 16) - FIRST_UUID_BYTE;
    long number = strtol(entry, &end, 10);
    return end == entry ? -1 : number;
}

/* As in the real driver, the list ends at its first bad entry. */
static void find_gpus(void) {
    const char *installed = getenv("STAND_IN_GPUS"), *entry = getenv("CUDA_VISIBLE_DEVICES");
    long count = installed ? strtol(installed, NULL, 10) : 1;
    if (!entry) entry = "0,1,2,3,4,5,6,7";
    for (gpu_count = 0; entry && gpu_count < MOST_GPUS; gpu_count++) {
        long number = read_entry(entry);
        if (number < 0 || number >= count) break;
        gpus[gpu_count] = (int)number;
        if ((entry = strchr(entry, ','))) entry++;
    }
}

static int check(int device) {
    if (!gpu_count) return NOT_INITIALIZED;
    return device >= 0 && device < gpu_count ? SUCCESS : INVALID_DEVICE;
}

static bool is_stub(void) {
    return switch_is_on("driver-is-stub", "");
}

int cuInit(unsigned flags) {
    record("cuInit", "%u", flags);
    if (switch_is_on("driver-crashes", visible_gpus())) abort();
    if (is_stub()) return STUB_LIBRARY;
    if (switch_is_on("gpu-is-gone", visible_gpus())) return NO_DEVICE;
    if (switch_is_on("fabric-is-down", "")) return SYSTEM_NOT_READY;
    if (!gpu_count) find_gpus();
    return gpu_count ? SUCCESS : NO_DEVICE;
}

int cuDriverGetVersion(int *version) {
    if (is_stub()) return STUB_LIBRARY;
    *version = switch_is_on("driver-is-old", "") ? 11040 : 13000;
    return SUCCESS;
}

/* The real stub also leaves its outputs unwritten. */
int cuGetErrorName(int code, const char **name) {
    if (is_stub()) return STUB_LIBRARY;
    *name = code == NO_DEVICE         ? "CUDA_ERROR_NO_DEVICE"
            : code == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
            : code == INVALID_CONTEXT ? "CUDA_ERROR_INVALID_CONTEXT"
                                      : NULL;
    return *name ? SUCCESS : INVALID_VALUE;
}

int cuDeviceGetCount(int *count) {
    if (gpu_count) *count = gpu_count;
    return check(0);
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return check(ordinal);
}

int cuDeviceGetName(char *name, int size, int device) {
    if (!check(device)) snprintf(name, (size_t)size, "Stand-in GPU %d", gpus[device]);
    return check(device);
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = (size_t)16 << 30;
    return check(device);
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    if (attribute == COMPUTE_MODE) {
        *value = switch_is_on("gpu-is-exclusive", "") ? EXCLUSIVE_PROCESS : 0;
        return check(device);
    }
    if (attribute != CAPABILITY_MAJOR && attribute != CAPABILITY_MINOR) return INVALID_VALUE;
    *value = attribute == CAPABILITY_MAJOR ? 8 : 6;
    return check(device);
}

int cuDeviceGetUuid(void *uuid, int device) {
    if (!check(device)) memset(uuid, FIRST_UUID_BYTE + gpus[device], 16);
    return check(device);
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    if (check(device)) return check(device);
    *context = &gpus[device];
    record("cuDevicePrimaryCtxRetain", "%d", gpus[device]);
    return SUCCESS;
}

int cuCtxSetCurrent(void *context) {
    current = context;
    if (context) record("cuCtxSetCurrent", "%d", *(int *)context);
    return check(0);
}

int cuCtxSynchronize(void) {
    if (!current) return INVALID_CONTEXT;
    record("cuCtxSynchronize", "%d", *(int *)current);
    return is_poisoned() ? ILLEGAL_ADDRESS : SUCCESS;
}

int cuMemHostRegister_v2(void *start, size_t size, unsigned flags) {
    if (!current) return INVALID_CONTEXT;
    if (flags && switch_is_on("pinning-needs-writing", "")) return NOT_SUPPORTED;
    if (switch_is_on("pinning-fails", "")) return INVALID_VALUE;
    record("cuMemHostRegister", "%p %zu", start, size);
    return SUCCESS;
}

int cuMemHostUnregister(void *start) {
    record("cuMemHostUnregister", "%p", start);
    return current ? SUCCESS : INVALID_CONTEXT;
}
