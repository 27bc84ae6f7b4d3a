/* NVIDIA's driver library. It is asked about GPUs before ONNX Runtime's provider is touched, which
 * says little that is true when there are none. */
#pragma once

#include "providers/nvidia_api.h"
#include "providers/report.h"

typedef struct cuda_driver {
    POINTER_TO(cuInit) init;
    POINTER_TO(cuDriverGetVersion) get_version;
    POINTER_TO(cuGetErrorName) get_error_name;
    POINTER_TO(cuDeviceGetCount) count_devices;
    POINTER_TO(cuDeviceGet) get_device;
    POINTER_TO(cuDeviceGetName) get_name;
    POINTER_TO(cuDeviceGetUuid) get_uuid;
    POINTER_TO(cuDeviceGetAttribute) get_attribute;
    POINTER_TO(cuDeviceTotalMem) get_memory;
    POINTER_TO(cuDevicePrimaryCtxRetain) retain_context;
    POINTER_TO(cuCtxSetCurrent) set_context;
    POINTER_TO(cuCtxSynchronize) synchronize;
    POINTER_TO(cuMemHostRegister) pin;
    POINTER_TO(cuMemHostUnregister) unpin;
} cuda_driver;

extern cuda_driver cuda;

bool cuda_driver_open(error *err);
bool cuda_ok(CUresult result, const char *doing, error *err);
bool cuda_describe(int ordinal, hardware *out, error *err);

/* Reports the driver and its GPUs. Returns the newest CUDA that it supports, as 12090, or 0. */
int cuda_driver_probe(report *r);
