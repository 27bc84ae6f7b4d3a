/* Any vendor's GPU, through Microsoft's WebGPU plugin on Vulkan. The plugin picks the GPU itself,
 * so there is only ever one device. */
#include <stdlib.h>

#include "providers/library.h"
#include "providers/plugin.h"
#include "providers/vulkan.h"

#define GET_A_DRIVER                                                                               \
    "install libvulkan1 and the GPU's Vulkan driver (mesa-vulkan-drivers for AMD and Intel); in "  \
    "a "                                                                                           \
    "container, pass /dev/dri, or for NVIDIA add 'graphics' to NVIDIA_DRIVER_CAPABILITIES"

static const plugin webgpu = {"webgpu", "libonnxruntime_providers_webgpu.so",
                              "WebGpuExecutionProvider"};

static void set_variables(const hardware *best) {
    /* Otherwise the plugin lists only what is in /sys/class/drm. Vulkan knows better. */
    setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1", 1);
    /* A GPU that the plugin rejects must be a failure, and not a quiet move to software. */
    if (best->is_gpu) setenv("VK_LOADER_DRIVERS_DISABLE", "*lvp*,*swiftshader*", 0);
}

static void probe(backend *b, report *r) {
    if (!plugin_probe_file(&webgpu, b, r) || !probe_load_runtime(b, r)) return;
    void *loader = report_library(r, VULKAN_LOADER, "", GET_A_DRIVER);
    if (!loader) return;

    hardware best;
    error err;
    report_step("asking Vulkan for its devices");
    if (!vulkan_best_device(loader, &best, &err)) {
        report_problem(r, (finding){.topic = "Vulkan", .text = err.text, .cure = GET_A_DRIVER});
        return;
    }
    set_variables(&best);
    if (!plugin_probe_load(&webgpu, b, r)) return;
    if (plugin_device(&webgpu, b, 0))
        report_hardware(&best);
    else
        report_problem(r, (finding){.topic = "plugin",
                                    .text = "it lists no device",
                                    .cure = "install a newer one"});
}

static bool prepare(backend *b, error *err) {
    (void)b;
    library_fault fault;
    hardware best;
    report_step("asking Vulkan for its devices");
    void *loader = library_open(VULKAN_LOADER, "", &fault);
    if (!loader) *err = fault.err;
    if (!loader || !vulkan_best_device(loader, &best, err)) return false;
    set_variables(&best);
    return true;
}

static bool open_plugin(backend *b, error *err) {
    return plugin_open(&webgpu, b, err);
}

const provider provider_webgpu = {
    .probe = probe,
    .prepare = prepare,
    .open = open_plugin,
    .close = plugin_close,
    .attach = plugin_attach,
    .still_usable = plugin_still_usable,
    .capture_option = "enableGraphCapture",
    .one_at_a_time = true,
};
