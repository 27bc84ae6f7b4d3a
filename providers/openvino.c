/* Intel's GPUs, NPUs and processors, through its OpenVINO plugin. */
#include <inttypes.h>
#include <stdio.h>

#include "providers/plugin.h"

static const plugin openvino = {"openvino", "libonnxruntime_providers_openvino_plugin.so",
                                "OpenVINOExecutionProvider"};

static hardware describe(const OrtEpDevice *device, size_t ordinal) {
    OrtHardwareDeviceType type = ort->HardwareDevice_Type(ort->EpDevice_Device(device));
    const char *name = ort->GetKeyValue(ort->EpDevice_EpMetadata(device), "FULL_DEVICE_NAME");
    hardware h = {.ordinal = ordinal, .is_gpu = type == OrtHardwareDeviceType_GPU, .lanes = 1};
    snprintf(h.description, sizeof h.description, "%s", name ? name : "an Intel device");
    return h;
}

static void probe(backend *b, report *r) {
    if (!plugin_probe_file(&openvino, b, r) || !plugin_probe_load(&openvino, b, r)) return;
    size_t count = 0;
    for (const OrtEpDevice *device; (device = plugin_device(&openvino, b, count)); count++) {
        hardware h = describe(device, count);
        report_hardware(&h);
    }
    if (count == 0)
        report_problem(
            r,
            (finding){
                .topic = "devices",
                .text =
                    "the plugin lists no device; it takes only Intel's processors, GPUs and NPUs",
                .cure = "choose another --device"});
}

static bool open_plugin(backend *b, error *err) {
    return plugin_open(&openvino, b, err);
}

/* Left alone, OpenVINO computes in 16 bits where it can, and ignores the thread budget. */
static bool attach(const backend *b, OrtSessionOptions *session, pair_list *options, error *err) {
    char config[256];
    snprintf(config, sizeof config,
             "{\"CPU\":{\"INFERENCE_PRECISION_HINT\":\"f32\",\"INFERENCE_NUM_THREADS\":\"%" PRIu64
             "\"},\"GPU\":{\"INFERENCE_PRECISION_HINT\":\"f32\"}}",
             b->config->threads);
    pairs_suggest(options, "load_config", config);
    return plugin_attach(b, session, options, err);
}

static bool has_strings(const spec_list *specs) {
    for (size_t i = 0; i < specs->count; i++)
        if (specs->items[i].type == TYPE_BYTES && !specs->items[i].as_json) return true;
    return false;
}

/* It cuts a string at a NUL, and aborts on others. */
static bool check_model(const signature *s, error *err) {
    return (!has_strings(&s->inputs) && !has_strings(&s->outputs)) ||
           error_set(
               err, ERR_UNSUPPORTED,
               "OpenVINO mishandles strings; set \"device\": \"cpu\" in the model's inferd.json");
}

/* It computes every integer in 32 bits, and wraps the rest without a word. */
static bool check_input(const tensor *t, error *err) {
    bool wide = t->type == TYPE_INT64 || t->type == TYPE_UINT64 || t->type == TYPE_UINT32;
    for (size_t i = 0, count = wide ? tensor_count(t) : 0; i < count; i++)
        if (tensor_number(t, i) > INT32_MAX || tensor_number(t, i) < INT32_MIN)
            return error_set(err, ERR_INVALID,
                             "it holds an integer beyond the 32 bits that OpenVINO computes in; "
                             "serve the model on the CPU");
    return true;
}

const provider provider_openvino = {
    .probe = probe,
    .open = open_plugin,
    .close = plugin_close,
    .attach = attach,
    .check_model = check_model,
    .check_input = check_input,
    .still_usable = plugin_still_usable,
};
