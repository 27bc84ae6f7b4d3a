#include "server/models/describe.h"

#include <inttypes.h>

#include "base/json_write.h"

#define PLATFORM "\"platform\":\"onnxruntime_onnx\""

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

void describe_metadata(buffer *out, const model *m) {
    buffer_puts(out, "\"name\":");
    json_put_string(out, bytes_of(m->name));
    buffer_printf(out, ",\"versions\":[\"%s\"]," PLATFORM, m->version);
    put_specs(out, "inputs", m, &m->signature.inputs, put_metadata_spec);
    put_specs(out, "outputs", m, &m->signature.outputs, put_metadata_spec);
}

static void put_config_output(buffer *out, const model *m, const tensor_spec *spec) {
    shape dims = spec->shape;
    if (model_has_batch_axis(m) && dims.rank > 0)
        memmove(dims.dims, dims.dims + 1, --dims.rank * sizeof *dims.dims);
    buffer_printf(out, "\"data_type\":\"TYPE_%s\",\"dims\":",
                  spec->type == TYPE_BYTES ? "STRING" : datatype_name(spec->type));
    json_put_shape(out, &dims);
}

static void put_config_input(buffer *out, const model *m, const tensor_spec *spec) {
    put_config_output(out, m, spec);
    buffer_printf(out, ",\"format\":\"FORMAT_NONE\",\"optional\":%s",
                  spec->presence == OPTIONAL ? "true" : "false");
}

void describe_config(buffer *out, const model *m) {
    buffer_puts(out, "\"name\":");
    json_put_string(out, bytes_of(m->name));
    buffer_printf(out, "," PLATFORM ",\"backend\":\"onnxruntime\",\"max_batch_size\":%" PRIu64,
                  model_has_batch_axis(m) ? m->settings.max_batch : 0);
    put_specs(out, "input", m, &m->signature.inputs, put_config_input);
    put_specs(out, "output", m, &m->signature.outputs, put_config_output);
    buffer_printf(out, ",\"instance_group\":[{\"kind\":\"KIND_CPU\",\"count\":%" PRIu64 "}]",
                  m->settings.instances);
    if (m->batching) buffer_puts(out, ",\"dynamic_batching\":{\"max_queue_delay_microseconds\":0}");
}
