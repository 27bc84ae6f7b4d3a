#include "providers/cuda_driver.h"

#include <stdio.h>
#include <stdlib.h>

#include "providers/library.h"

#define DRIVER "libcuda.so.1"

/* One copies its inputs while the other computes. */
enum { LANES = 2 };

cuda_driver cuda;

static bool bind_functions(void *library, error *err) {
    const struct {
        const char *symbol;
        void *pointer;
    } functions[] = {
        {"cuInit", (void *)&cuda.init},
        {"cuDriverGetVersion", (void *)&cuda.get_version},
        {"cuGetErrorName", (void *)&cuda.get_error_name},
        {"cuDeviceGetCount", (void *)&cuda.count_devices},
        {"cuDeviceGet", (void *)&cuda.get_device},
        {"cuDeviceGetName", (void *)&cuda.get_name},
        /* The first version, which for a MIG slice gives the whole GPU, as NVML wants. */
        {"cuDeviceGetUuid", (void *)&cuda.get_uuid},
        {"cuDeviceGetAttribute", (void *)&cuda.get_attribute},
        {"cuDeviceTotalMem_v2", (void *)&cuda.get_memory},
        {"cuDevicePrimaryCtxRetain", (void *)&cuda.retain_context},
        {"cuCtxSetCurrent", (void *)&cuda.set_context},
        {"cuCtxSynchronize", (void *)&cuda.synchronize},
        {"cuMemHostRegister_v2", (void *)&cuda.pin},
        {"cuMemHostUnregister", (void *)&cuda.unpin},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!library_bind(library, functions[i].symbol, functions[i].pointer, err)) return false;
    return true;
}

bool cuda_ok(CUresult result, const char *doing, error *err) {
    if (result == CUDA_SUCCESS) return true;
    const char *name = NULL; /* the stub leaves it unwritten */
    cuda.get_error_name(result, &name);
    return error_set(err, ERR_INTERNAL, "%s: CUDA error %d (%s)", doing, (int)result,
                     name ? name : "unnamed");
}

bool cuda_driver_open(error *err) {
    library_fault fault;
    void *library = library_open(DRIVER, "", &fault);
    if (!library) *err = fault.err;
    return library && bind_functions(library, err) &&
           cuda_ok(cuda.init(0), "starting the driver", err);
}

static void format_uuid(const CUuuid *uuid, char *out) {
    out = stpcpy(out, "GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        out += sprintf(out, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

bool cuda_describe(int ordinal, hardware *out, error *err) {
    CUdevice gpu = 0;
    CUuuid uuid = {0};
    char name[80] = "";
    size_t memory = 0;
    int major = 0, minor = 0, mode = 0;
    if (!cuda_ok(cuda.get_device(&gpu, ordinal), "finding the GPU", err) ||
        !cuda_ok(cuda.get_name(name, sizeof name - 1, gpu), "naming the GPU", err))
        return false;
    cuda.get_uuid(&uuid, gpu);
    cuda.get_memory(&memory, gpu);
    cuda.get_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu);
    cuda.get_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu);
    cuda.get_attribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, gpu);

    *out = (hardware){.ordinal = (uint64_t)ordinal, .is_gpu = true, .lanes = LANES};
    out->exclusive = mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
    snprintf(out->description, sizeof out->description, "%s, %zu GiB, compute capability %d.%d",
             name, (memory + GIB / 2) / GIB, major, minor);
    format_uuid(&uuid, out->uuid);
    return true;
}

static void report_failure(report *r, CUresult result, const char *path) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    const char *cure = "see what nvidia-smi says; in a container, start it with --gpus all";
    error err;
    cuda_ok(result, "the driver does not start", &err);
    if (result == CUDA_ERROR_STUB_LIBRARY) {
        error_format(&err, ERR_INTERNAL, "%s is the CUDA Toolkit's stub, not a driver", path);
        cure = "take its folder out of LD_LIBRARY_PATH; the real one comes with the NVIDIA driver";
    } else if (result == CUDA_ERROR_NO_DEVICE && visible) {
        error_format(&err, ERR_INTERNAL, "the driver sees no GPU, with CUDA_VISIBLE_DEVICES='%s'",
                     visible);
        cure = "unset that variable, or name GPUs in it that 'nvidia-smi -L' lists";
    } else if (result == CUDA_ERROR_NO_DEVICE) {
        error_format(&err, ERR_INTERNAL, "the driver sees no GPU");
    } else if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ||
               result == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE) {
        error_prepend(&err, "%s does not match the kernel's NVIDIA module", path);
        cure = "reboot after a driver upgrade; in a container, remove cuda-compat from the image";
    } else if (result == CUDA_ERROR_SYSTEM_NOT_READY) {
        cure = "on a machine with NVSwitch, start nvidia-fabricmanager, of the driver's version";
    } else if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        cure = "lift any limit on address space (ulimit -v), of which the driver reserves a lot";
    } else if (result == CUDA_ERROR_UNKNOWN) {
        cure = "if /dev/nvidia-uvm is missing, run 'nvidia-modprobe -u -c 0' on the host; else see "
               "what nvidia-smi says";
    }
    report_problem(r, (finding){.topic = "driver", .text = err.text, .cure = cure});
}

static void report_gpus(int count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible) report_ok("visible", "CUDA_VISIBLE_DEVICES=%s", visible);
    for (int ordinal = 0; ordinal < count && ordinal <= MAX_ORDINAL; ordinal++) {
        hardware gpu;
        error err;
        if (cuda_describe(ordinal, &gpu, &err))
            report_hardware(&gpu);
        else
            report_note("GPU", "cuda:%d does not answer: %s", ordinal, err.text);
    }
}

int cuda_driver_probe(report *r) {
    void *library = report_library(r, DRIVER, "",
                                   "install the NVIDIA driver; in a container, start "
                                   "it with --gpus all (NVIDIA Container Toolkit)");
    error err;
    if (!library) return 0;
    if (!bind_functions(library, &err))
        return report_problem(
            r, (finding){.topic = "driver", .text = err.text, .cure = "install a newer driver"});

    int count = 0, version = 0;
    report_step("starting the NVIDIA driver");
    CUresult result = cuda.init(0);
    if (result == CUDA_SUCCESS) result = cuda.count_devices(&count);
    if (result != CUDA_SUCCESS || count == 0) {
        report_failure(r, result == CUDA_SUCCESS ? CUDA_ERROR_NO_DEVICE : result,
                       library_path(library));
        return 0;
    }
    cuda.get_version(&version);
    report_ok("driver", "supports CUDA %d.%d, from %s", version / 1000, version % 1000 / 10,
              library_path(library));
    report_gpus(count);
    return version;
}
