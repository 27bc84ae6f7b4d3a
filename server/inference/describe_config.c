/* What a model's config.pbtxt said, completed as Triton does with what its loading found. */
#include <inttypes.h>

#include "base/clock.h"
#include "config/triton_json.h"
#include "server/inference/describe.h"

/* These work on a tree as config/pbtxt.h describes it. */

static json_t *values_of(json_t *group, const char *key) {
    if (!json_object_get(group, key)) json_object_set_new(group, key, json_array());
    return json_object_get(group, key);
}

static bool has(const json_t *group, const char *key) {
    return json_array_size(json_object_get(group, key)) > 0;
}

static json_t *add_message(json_t *parent, const char *key) {
    json_t *group = json_object();
    json_array_append_new(values_of(parent, key), group);
    return group;
}

/* Or NULL, which all of these accept. */
static json_t *message_in(const json_t *parent, const char *key) {
    return json_array_get(json_object_get(parent, key), 0);
}

static void add_number(json_t *group, const char *key, int64_t number) {
    json_array_append_new(values_of(group, key), json_sprintf("%" PRId64, number));
}

static void set_number(json_t *group, const char *key, uint64_t number) {
    json_object_del(group, key);
    add_number(group, key, (int64_t)number);
}

static void suggest_number(json_t *group, const char *key, uint64_t number) {
    if (!has(group, key)) set_number(group, key, number);
}

static void set_text(json_t *group, const char *key, const char *text) {
    json_object_set_new(group, key, json_pack("[o]", json_string_nocheck(text)));
}

static void complete_port(json_t *port, const model_info *m, const tensor_spec *spec) {
    char type[16];
    snprintf(type, sizeof type, "TYPE_%s",
             spec->type == TYPE_BYTES ? "STRING" : datatype_name(spec->type));
    set_text(port, "name", spec->name);
    set_text(port, "data_type", type);
    if (has(port, "dims")) return;
    for (size_t axis = model_has_batch_axis(m); axis < spec->shape.rank; axis++)
        add_number(port, "dims", spec->shape.dims[axis]);
}

static void complete_input(json_t *port, const model_info *m, const tensor_spec *spec) {
    complete_port(port, m, spec);
    const recipe *r = &m->recipe;
    if (!has(port, "format") && r->takes_images && spec == &m->wire.inputs.items[r->input] &&
        r->has_batch_axis == model_has_batch_axis(m))
        set_text(port, "format",
                 m->settings.image.layout == LAYOUT_NCHW ? "FORMAT_NCHW" : "FORMAT_NHWC");
    if (spec->presence == OPTIONAL) set_text(port, "optional", "true");
}

typedef void port_completer(json_t *port, const model_info *m, const tensor_spec *spec);

/* `listed` are the tree's own, in its order. The others follow them. */
static void complete_ports(json_t *config, const char *key, const model_info *m,
                           const port_list *listed, const spec_list *specs,
                           port_completer *complete) {
    for (const tensor_spec *spec = specs->items; spec < specs->items + specs->count; spec++) {
        const triton_port *port = triton_find_port(listed, spec->name);
        if (port)
            complete(json_array_get(values_of(config, key), (size_t)(port - listed->items)), m,
                     spec);
        else if (spec->presence != DEFAULTED)
            complete(add_message(config, key), m, spec);
    }
}

static void complete_versions(json_t *config, const version_policy *p) {
    json_object_del(config, "version_policy");
    json_t *policy = add_message(config, "version_policy");
    if (p->named.size > 0) {
        json_t *specific = add_message(policy, "specific");
        for (size_t i = 0; i < p->named.size / sizeof(int64_t); i++)
            add_number(specific, "versions", ((const int64_t *)p->named.data)[i]);
    } else if (p->latest == UINT64_MAX) {
        add_message(policy, "all");
    } else {
        set_number(add_message(policy, "latest"), "num_versions", p->latest);
    }
}

static void complete_instances(json_t *config, const deployment *d) {
    bool is_said = has(config, "instance_group"), is_on_gpu = false;
    for (const site *s = d->sites; s < d->sites + d->site_count; s++) {
        is_on_gpu |= s->instances > 0 && s->device->hardware.is_gpu;
        if (is_said || s->instances == 0) continue;
        json_t *group = add_message(config, "instance_group");
        set_number(group, "count", s->instances);
        set_text(group, "kind", s->device->hardware.is_gpu ? "KIND_GPU" : "KIND_CPU");
        if (s->device->hardware.is_gpu) set_number(group, "gpus", s->device->hardware.ordinal);
    }
    json_t *group;
    size_t i;
    json_array_foreach (json_object_get(config, "instance_group"), i, group) {
        suggest_number(group, "count", 1);
        if (!has(group, "kind")) set_text(group, "kind", is_on_gpu ? "KIND_GPU" : "KIND_CPU");
    }
}

static uint64_t max_batch_size(const model_info *m) {
    const model_settings *s = &m->settings;
    if (s->triton.decides_batch_axis || s->pipeline.kind != PIPELINE_NONE)
        return s->triton.max_batch_size;
    return model_has_batch_axis(m) ? s->max_batch : 0;
}

static void complete_scheduling(json_t *config, const model *m) {
    json_t *sequences = message_in(config, "sequence_batching"), *step;
    suggest_number(sequences, "max_sequence_idle_microseconds", SECOND / MICROSECOND);

    if (m->deployment.batching.on && !sequences) {
        if (!has(config, "dynamic_batching")) add_message(config, "dynamic_batching");
        set_number(message_in(config, "dynamic_batching"), "max_queue_delay_microseconds",
                   m->info.settings.batch_delay / MICROSECOND);
    }
    if (max_batch_size(&m->info) > 0)
        suggest_number(message_in(config, "dynamic_batching"), "preferred_batch_size",
                       max_batch_size(&m->info));

    size_t i;
    json_array_foreach (json_object_get(message_in(config, "ensemble_scheduling"), "step"), i, step)
        suggest_number(step, "model_version", 0);
}

void describe_config(buffer *out, const model *m) {
    const model_info *info = &m->info;
    const triton_config *t = &info->settings.triton;
    pipeline_kind kind = info->settings.pipeline.kind;
    json_t *config = t->said ? json_deep_copy(t->said) : json_object();
    set_text(config, "name", info->name);
    set_text(config, "platform", pipeline_platform(kind));
    set_text(config, "backend", kind == PIPELINE_NONE ? "onnxruntime" : "");
    set_number(config, "max_batch_size", max_batch_size(info));
    complete_ports(config, "input", info, &t->inputs, &info->wire.inputs, complete_input);
    complete_ports(config, "output", info, &t->outputs, &info->wire.outputs, complete_port);
    complete_versions(config, &info->settings.versions);
    complete_instances(config, &m->deployment);
    complete_scheduling(config, m);
    triton_json_put(out, config);
    json_decref(config);
}
