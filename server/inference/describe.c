#include "server/inference/describe.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "server/scheduler/tuning.h"

typedef void spec_writer(buffer *out, const model *m, const tensor_spec *spec);

/* Weights that a request may override are left out: older exporters list hundreds, and a client
 * that saw them would think that it must send them. */
static void put_specs(buffer *out, const char *key, const model *m, const spec_list *specs,
                      spec_writer *put) {
    buffer_printf(out, ",\"%s\":[", key);
    for (const tensor_spec *spec = specs->items; spec < specs->items + specs->count; spec++) {
        if (spec->presence == DEFAULTED) continue;
        buffer_puts(out, "{\"name\":");
        json_put_string(out, bytes_of(spec->name));
        buffer_putc(out, ',');
        put(out, m, spec);
        buffer_puts(out, "},");
    }
    json_close(out, ']');
}

static void put_metadata_spec(buffer *out, const model *m, const tensor_spec *spec) {
    (void)m;
    json_put_form(out, spec->type, &spec->shape);
}

static void put_site(buffer *out, const site *s) {
    buffer_printf(out,
                  "{\"name\":\"%s\",\"instances\":%zu,\"nodes\":%" PRIu64 ",\"cpu_nodes\":%" PRIu64
                  ",\"path\":\"%s\",\"path_reason\":",
                  s->device->name, s->instances, s->placement.nodes, s->placement.cpu_nodes,
                  path_names[s->tuning.path]);
    json_put_string(out, bytes_of(tuning_reason(s)));
    buffer_puts(out, "},");
}

static void put_platform(buffer *out, const model *m) {
    buffer_printf(out, ",\"platform\":\"%s\"", pipeline_platform(m->info.settings.pipeline.kind));
}

static void put_steps(buffer *out, const model *m) {
    buffer_puts(out, ",\"steps\":[");
    for (size_t i = 0; i < m->steps->count; i++) {
        const model_info *step = &m->steps->items[i].model->info;
        const char *role = m->info.settings.pipeline.steps[i].role;
        buffer_puts(out, "{\"model\":");
        json_put_string(out, bytes_of(step->name));
        buffer_printf(out, ",\"version\":\"%s\"", step->version);
        if (role) buffer_printf(out, ",\"role\":\"%s\"", role);
        buffer_puts(out, "},");
    }
    json_close(out, ']');
}

void describe_metadata(buffer *out, const registry *reg, const model *m) {
    buffer_puts(out, "\"name\":");
    json_put_string(out, bytes_of(m->info.name));
    buffer_puts(out, ",\"versions\":[");
    const version_set *versions = registry_find_versions(reg, bytes_of(m->info.name), &(error){0});
    for (size_t i = versions ? versions->count : 0; i-- > 0;) {
        const model *other = version_shown(&versions->versions[i]);
        if (other && other->deployment.state == MODEL_READY)
            buffer_printf(out, "\"%s\",", other->info.version);
    }
    json_close(out, ']');
    put_platform(out, m);
    if (m->steps) put_steps(out, m);
    if (m->info.settings.note) {
        buffer_puts(out, ",\"note\":");
        json_put_string(out, bytes_of(m->info.settings.note));
    }
    put_specs(out, "inputs", m, &m->info.wire.inputs, put_metadata_spec);
    put_specs(out, "outputs", m, &m->info.wire.outputs, put_metadata_spec);

    const struct batching *batching = &m->deployment.batching;
    buffer_printf(out, ",\"batching\":%s,\"batching_reason\":", batching->on ? "true" : "false");
    json_put_string(out, bytes_of(batching->reason));

    buffer_puts(out, ",\"devices\":[");
    for (const site *s = m->deployment.sites; s < m->deployment.sites + m->deployment.site_count;
         s++)
        if (s->instances > 0) put_site(out, s);
    json_close(out, ']');

    buffer_puts(out, ",\"tasks\":[");
    for (image_task task = TASK_CUTOUT; task < TASK_COUNT; task++)
        if (recipe_allows(&m->info.recipe, &m->info.settings.image, task, &(error){0}))
            buffer_printf(out, "\"%s\",", image_task_names[task]);
    for (text_task task = TEXT_EMBED; task < TEXT_TASK_COUNT; task++)
        if (text_recipe_allows(&m->info.text, task, &(error){0}))
            buffer_printf(out, "\"%s\",", text_task_names[task]);
    json_close(out, ']');
    text_recipe_put_json(out, &m->info.text);
    if (m->info.recipe.takes_images) recipe_put_json(out, &m->info.recipe, &m->info.settings.image);
}

static void put_config_output(buffer *out, const model *m, const tensor_spec *spec) {
    shape dims = spec->shape;
    if (model_has_batch_axis(&m->info) && dims.rank > 0)
        memmove(dims.dims, dims.dims + 1, --dims.rank * sizeof *dims.dims);
    buffer_printf(out, "\"data_type\":\"TYPE_%s\",\"dims\":",
                  spec->type == TYPE_BYTES ? "STRING" : datatype_name(spec->type));
    json_put_shape(out, &dims);
    const triton_port *port = triton_find_port(&m->info.settings.triton.outputs, spec->name);
    if (port && port->label_file) {
        buffer_puts(out, ",\"label_filename\":");
        json_put_string(out, bytes_of(port->label_file));
    }
}

static void put_config_input(buffer *out, const model *m, const tensor_spec *spec) {
    put_config_output(out, m, spec);
    const recipe *r = &m->info.recipe;
    bool is_image = r->takes_images && spec == &m->info.wire.inputs.items[r->input] &&
                    r->has_batch_axis == model_has_batch_axis(&m->info);
    buffer_printf(out, ",\"format\":\"FORMAT_%s\",\"optional\":%s",
                  !is_image                                      ? "NONE"
                  : m->info.settings.image.layout == LAYOUT_NCHW ? "NCHW"
                                                                 : "NHWC",
                  spec->presence == OPTIONAL ? "true" : "false");
}

static void put_instance_groups(buffer *out, const model *m) {
    buffer_puts(out, ",\"instance_group\":[");
    for (const site *s = m->deployment.sites; s < m->deployment.sites + m->deployment.site_count;
         s++) {
        if (s->instances == 0) continue;
        buffer_printf(out, "{\"count\":%zu,\"kind\":", s->instances);
        if (s->device->hardware.is_gpu)
            buffer_printf(out, "\"KIND_GPU\",\"gpus\":[%" PRIu64 "]},",
                          s->device->hardware.ordinal);
        else
            buffer_puts(out, "\"KIND_CPU\"},");
    }
    json_close(out, ']');
}

static void put_map(buffer *out, const char *key, const pipeline_settings *p,
                    const link_list *links) {
    buffer_printf(out, ",\"%s\":{", key);
    for (const tensor_link *link = links->items; link < links->items + links->count; link++) {
        json_put_string(out, bytes_of(link->port));
        buffer_putc(out, ':');
        json_put_string(out, bytes_of(p->tensors[link->tensor].name));
        buffer_putc(out, ',');
    }
    json_close(out, '}');
}

static void put_scheduling(buffer *out, const pipeline_settings *p) {
    buffer_puts(out, ",\"ensemble_scheduling\":{\"step\":[");
    for (const pipeline_step *s = p->steps; s < p->steps + p->step_count; s++) {
        buffer_puts(out, "{\"model_name\":");
        json_put_string(out, bytes_of(s->model));
        buffer_printf(out, ",\"model_version\":%" PRId64, s->version);
        put_map(out, "input_map", p, &s->inputs);
        put_map(out, "output_map", p, &s->outputs);
        buffer_puts(out, "},");
    }
    json_close(out, ']');
    buffer_printf(out, ",\"max_inflight_requests\":%" PRIu64 "}", p->most_inflight);
}

static uint64_t max_batch_size(const model_info *m) {
    if (m->settings.pipeline.kind != PIPELINE_NONE) return m->settings.triton.max_batch_size;
    return model_has_batch_axis(m) ? m->settings.max_batch : 0;
}

void describe_config(buffer *out, const model *m) {
    const pipeline_settings *pipeline = &m->info.settings.pipeline;
    buffer_puts(out, "\"name\":");
    json_put_string(out, bytes_of(m->info.name));
    put_platform(out, m);
    buffer_printf(out, ",\"backend\":\"%s\",\"max_batch_size\":%" PRIu64,
                  pipeline->kind == PIPELINE_NONE ? "onnxruntime" : "", max_batch_size(&m->info));
    put_specs(out, "input", m, &m->info.wire.inputs, put_config_input);
    put_specs(out, "output", m, &m->info.wire.outputs, put_config_output);
    put_instance_groups(out, m);
    if (pipeline->kind == PIPELINE_ENSEMBLE) put_scheduling(out, pipeline);
    if (m->deployment.batching.on)
        buffer_printf(out, ",\"dynamic_batching\":{\"max_queue_delay_microseconds\":%" PRIu64 "}",
                      m->info.settings.batch_delay / MICROSECOND);
}
