#include "server/inference/describe.h"

#include <inttypes.h>

#include "base/json_write.h"
#include "server/scheduler/tuning.h"

/* Weights that a request may override are left out: older exporters list hundreds, and a client
 * that saw them would think that it must send them. */
static void put_spec(buffer *out, const tensor_spec *spec) {
    if (spec->presence == DEFAULTED) return;
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(spec->name));
    buffer_putc(out, ',');
    json_put_form(out, spec->type, &spec->shape);
    buffer_puts(out, "},");
}

/* In the order of config.pbtxt, since Triton's clients may go by position. */
static void put_specs(buffer *out, const char *key, const port_list *listed,
                      const spec_list *specs) {
    buffer_printf(out, ",\"%s\":[", key);
    size_t index;
    for (const triton_port *port = listed->items; port && port < listed->items + listed->count;
         port++)
        if (triton_find_port(listed, port->name) == port &&
            spec_find(specs, bytes_of(port->name), &index))
            put_spec(out, &specs->items[index]);
    for (const tensor_spec *spec = specs->items; spec < specs->items + specs->count; spec++)
        if (!triton_find_port(listed, spec->name)) put_spec(out, spec);
    json_close(out, ']');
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
    put_specs(out, "inputs", &m->info.settings.triton.inputs, &m->info.wire.inputs);
    put_specs(out, "outputs", &m->info.settings.triton.outputs, &m->info.wire.outputs);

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
