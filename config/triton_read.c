#include "config/triton_read.h"

#include <inttypes.h>
#include <stdlib.h>

#include "config/ensemble_read.h"
#include "config/pbtxt.h"
#include "config/sequence_read.h"
#include "config/triton_json.h"
#include "config/triton_schema.h"

static void ignore(model_settings *s, const char *what, const char *name) {
    buffer *out = &s->triton.ignored;
    buffer_printf(out, "%s%s%s", out->size > 0 ? ", " : "", what, name);
}

/* Going on without these would give other answers than Triton does. */
static void refuse_the_impossible(fields *f, json_t *root) {
    static const char *const keys[] = {"batch_input", "batch_output"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_array_size(json_object_get(root, keys[i])) > 0)
            fields_fail(f, "inferd does not implement %s", keys[i]);
    if (field_flag(f, field_message(f, root, "model_transaction_policy", 0), "decoupled"))
        fields_fail(f, "inferd does not implement decoupled models");
}

/* Returns whether it is an ensemble. */
static bool read_platform(fields *f, json_t *root) {
    const char *platform = "", *backend = "";
    field_text(f, root, "platform", &platform);
    field_text(f, root, "backend", &backend);
    if (strcmp(platform, pipeline_platform(PIPELINE_ENSEMBLE)) == 0) {
        if (*backend) fields_fail(f, "an ensemble has no backend, but '%s' is given", backend);
        return true;
    }
    if (json_object_get(root, "ensemble_scheduling"))
        fields_fail(f, "ensemble_scheduling needs platform: \"ensemble\"");
    if ((*platform && strcmp(platform, pipeline_platform(PIPELINE_NONE)) != 0) ||
        (*backend && strcmp(backend, "onnxruntime") != 0))
        fields_fail(f, "the platform or backend is '%s', and inferd serves only ONNX",
                    *backend ? backend : platform);
    return false;
}

static void read_port(fields *f, json_t *group, triton_port *port) {
    const char *name = "", *labels;
    if (!field_text(f, group, "name", &name)) fields_fail(f, "an input or an output has no name");
    port->name = xstrdup(name);
    port->has_type = field_datatype(f, group, "data_type", &port->type);
    port->has_dims = field_shape(f, group, "dims", &port->dims);
    json_t *reshape = field_message(f, group, "reshape", 0);
    port->has_reshape = reshape;
    field_shape(f, reshape, "shape", &port->reshape);
    if (field_text(f, group, "label_filename", &labels) && *labels)
        port->label_file = xstrdup(labels);

    port->is_optional = field_flag(f, group, "optional");
    field_drop(f, group, "format"); /* the graph says that for itself */
    if (field_flag(f, group, "allow_ragged_batch"))
        fields_fail(f, "inferd does not implement allow_ragged_batch");
    if (field_flag(f, group, "is_shape_tensor"))
        fields_fail(f, "inferd does not implement is_shape_tensor");
}

static void read_ports(fields *f, json_t *root, const char *key, port_list *out) {
    json_t *group;
    EACH_MESSAGE (f, root, key, group) {
        out->items = xrealloc(out->items, out->count + 1, sizeof *out->items);
        out->items[out->count] = (triton_port){0};
        read_port(f, group, &out->items[out->count++]);
    }
}

static void read_queue_policy(fields *f, json_t *policy, model_settings *s) {
    const char *action = "REJECT";
    uint64_t size = 0, timeout = field_microseconds(f, policy, "default_timeout_microseconds");
    field_count(f, policy, "max_queue_size", UINT32_MAX, &size);
    field_text(f, policy, "timeout_action", &action);
    field_drop(f, policy, "allow_timeout_override"); /* a request's timeout always counts */
    if (size > 0) s->queue_limit = size;
    if (strcmp(action, "REJECT") == 0)
        s->queue_timeout = timeout;
    else
        ignore(s, "timeout_action ", action);
}

static void read_batching(fields *f, json_t *root, model_settings *s) {
    triton_config *t = &s->triton;
    t->decides_batch_axis = field_count(f, root, "max_batch_size", INT32_MAX, &t->max_batch_size) ||
                            (t->inputs.count > 0 && t->outputs.count > 0);
    json_t *dynamic = field_message(f, root, "dynamic_batching", 0);
    if (t->max_batch_size > 0) s->max_batch = MIN(t->max_batch_size, MAX_BATCH);
    if (dynamic) s->batching = BATCHING_ON;
    if (t->decides_batch_axis && t->max_batch_size == 0) s->batching = BATCHING_OFF;

    uint64_t levels = 0;
    s->batch_delay = field_microseconds(f, dynamic, "max_queue_delay_microseconds");
    s->batch_wanted = field_least_count(f, dynamic, "preferred_batch_size");
    field_count(f, dynamic, "priority_levels", INT64_MAX, &levels);
    if (field_count(f, dynamic, "default_priority_level", INT64_MAX, &levels) && levels > 0)
        s->priority = levels;
    read_queue_policy(f, field_message(f, dynamic, "default_queue_policy", 0), s);
}

static void read_instances(fields *f, json_t *root, const options *server, model_settings *s) {
    const device_choice *choice = &server->device_choice;
    bool only_cpu = !choice->is_auto && choice->provider == PROVIDER_CPU;
    uint64_t cpu = 0, gpu = 0, any = 0;
    buffer gpus = {0};
    json_t *group;
    EACH_MESSAGE (f, root, "instance_group", group) {
        const char *kind = "KIND_AUTO";
        uint64_t count = 1;
        int64_t ordinal;
        field_text(f, group, "kind", &kind);
        field_count(f, group, "count", MAX_INSTANCES, &count);
        field_drop(f, group, "name");
        for (size_t n = 0; field_integer_at(f, group, "gpus", n, &ordinal); n++)
            buffer_printf(&gpus, "%c%" PRId64, gpus.size > 0 ? ',' : ':', ordinal);
        /* Groups that name GPUs usually name one each. */
        if (strcmp(kind, "KIND_GPU") == 0)
            gpu = gpus.size > 0 ? MAX(gpu, MAX(count, 1)) : gpu + MAX(count, 1);
        else
            *(strcmp(kind, "KIND_CPU") == 0 ? &cpu : &any) += MAX(count, 1);
    }
    if (gpu > 0 && only_cpu) ignore(s, "KIND_GPU", " (--device is cpu)");
    if (gpu > 0 && cpu > 0) ignore(s, "KIND_CPU", " beside KIND_GPU");
    if (gpu + cpu + any > 0) s->instances = MIN(gpu ? gpu : cpu + any, MAX_INSTANCES);
    if (gpu > 0 && !only_cpu)
        s->device =
            xasprintf("%s%s", provider_names[choice->is_auto ? PROVIDER_CUDA : choice->provider],
                      buffer_text(&gpus));
    else if (cpu > 0 && any == 0)
        s->device = xstrdup("cpu");
    buffer_free(&gpus);
}

static void read_versions(fields *f, json_t *policy, version_policy *out) {
    json_t *specific = field_message(f, policy, "specific", 0);
    int64_t version;
    field_count(f, field_message(f, policy, "latest", 0), "num_versions", INT32_MAX, &out->latest);
    if (field_message(f, policy, "all", 0)) out->latest = UINT64_MAX;
    if (specific) out->latest = 0;
    for (size_t n = 0; field_integer_at(f, specific, "versions", n, &version); n++)
        buffer_append(&out->named, &version, sizeof version);
    if (out->latest == 0 && out->named.size == 0)
        fields_fail(f, "version_policy selects nothing; give it 'versions' or 'num_versions'");
}

static void set_option(model_settings *s, const char *prefix, const char *key, const char *value) {
    char *name = xasprintf("%s.%s", prefix, key);
    pairs_set(&s->provider_options, bytes_of(name), bytes_of(value));
    free(name);
}

static void read_accelerators(fields *f, json_t *accelerators, model_settings *s) {
    json_t *accelerator, *entry;
    EACH_MESSAGE (f, accelerators, "gpu_execution_accelerator", accelerator) {
        const char *name = "", *key = "", *value = "";
        field_text(f, accelerator, "name", &name);
        if (strcmp(name, "cuda") != 0) {
            ignore(s, "the accelerator ", name);
            field_drop(f, accelerator, "parameters");
        }
        EACH_MESSAGE (f, accelerator, "parameters", entry)
            if (field_text(f, entry, "key", &key) && field_text(f, entry, "value", &value))
                set_option(s, "cuda", key, value);
    }
}

static void read_optimization(fields *f, json_t *optimization, model_settings *s) {
    json_t *graph = field_message(f, optimization, "graph", 0);
    int64_t level;
    for (size_t n = 0; field_integer_at(f, graph, "level", n, &level); n++)
        set_option(s, "session", "optimization",
                   level == -1  ? "basic"
                   : level == 1 ? "extended"
                   : level == 2 ? "none"
                                : "all");
    if (field_flag(f, field_message(f, optimization, "cuda", 0), "graphs")) s->capture = CAPTURE_ON;
    read_accelerators(f, field_message(f, optimization, "execution_accelerators", 0), s);
}

/* Any other parameter is for clients, who read it in /config. */
static bool is_for_tritons_backend(const char *key) {
    static const char *const starts[] = {"intra_op_",   "inter_op_", "execution_mode",
                                         "enable_mem_", "memory.",   "session."};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (bytes_start_with(bytes_of(key), bytes_of(starts[i]))) return true;
    return false;
}

static void read_parameter(const char *key, const char *value, model_settings *s) {
    static const char *const searches[] = {"EXHAUSTIVE", "HEURISTIC", "DEFAULT"};
    unsigned long number = strtoul(value, NULL, 10);
    if (strcmp(key, "cudnn_conv_algo_search") == 0)
        set_option(s, "cuda", key, searches[MIN(number, COUNT_OF(searches) - 1)]);
    else if (strcmp(key, "arena_extend_strategy") == 0)
        set_option(s, "cuda", key, number ? "kSameAsRequested" : "kNextPowerOfTwo");
    else if (strcmp(key, "gpu_mem_limit") == 0 || strcmp(key, "do_copy_in_default_stream") == 0)
        set_option(s, "cuda", key, value);
    else if (strcmp(key, "enable_mem_pattern") == 0)
        set_option(s, "session", key, value);
    else if (is_for_tritons_backend(key))
        ignore(s, "the parameter ", key);
}

static void read_execution(fields *f, json_t *root, const options *server, model_settings *s) {
    const char *text = "", *value = "";
    json_t *entry;
    if (field_text(f, root, "default_model_filename", &text) && *text) s->file_name = xstrdup(text);
    /* Or whoever can write a model's folder could run any code. */
    if (json_object_get(root, "model_operations"))
        ignore(s, "model_operations", " (only --op-library loads a library)");
    field_drop(f, root, "model_operations");
    read_instances(f, root, server, s);
    read_optimization(f, field_message(f, root, "optimization", 0), s);
    EACH_MESSAGE (f, root, "parameters", entry)
        if (field_text(f, entry, "key", &text) &&
            field_text(f, field_message(f, entry, "value", 0), "string_value", &value))
            read_parameter(text, value, s);
}

static void read_root(fields *f, json_t *root, const options *server, model_settings *s) {
    refuse_the_impossible(f, root);
    if (read_platform(f, root)) s->pipeline.kind = PIPELINE_ENSEMBLE;
    field_drop(f, root, "name"); /* the folder's is used, which Triton requires it to be */
    read_ports(f, root, "input", &s->triton.inputs);
    read_ports(f, root, "output", &s->triton.outputs);
    read_batching(f, root, s);
    sequence_read(f, root, s);
    read_versions(f, field_message(f, root, "version_policy", 0), &s->versions);
    if (s->pipeline.kind == PIPELINE_ENSEMBLE)
        ensemble_read(f, root, &s->triton, &s->pipeline);
    else
        read_execution(f, root, server, s);
    field_drop(f, root, "parameters");
    schema_drop_defaults(SCHEMA_ROOT, root);
    fields_list_left(root, "", &s->triton.ignored);
}

/* Takes over `root`, which is NULL if it could not be parsed. */
static bool read_tree(json_t *root, const options *server, model_settings *out, error *err) {
    if (!root) return false;
    schema_name_enums(SCHEMA_ROOT, root);
    out->triton.said = json_deep_copy(root);
    fields f = {.taken = json_array(), .err = err};
    read_root(&f, root, server, out);
    json_decref(f.taken);
    json_decref(root);
    return !f.failed;
}

bool triton_read(const char *path, const options *server, model_settings *out, error *err) {
    buffer text = {0};
    bool ok = text_file_read_unchecked(path, &text, err) &&
              (read_tree(pbtxt_parse(buffer_text(&text), err), server, out, err) ||
               error_within(err, "%s", path));
    buffer_free(&text);
    return ok;
}

bool triton_read_json(const char *text, const options *server, model_settings *out, error *err) {
    return read_tree(triton_json_read(text, err), server, out, err);
}
