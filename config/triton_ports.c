/* Checks config.pbtxt's inputs and outputs against the graph. */
#include <stdlib.h>

#include "config/triton_config.h"

static void free_ports(port_list *ports) {
    for (size_t i = 0; i < ports->count; i++) {
        free(ports->items[i].name);
        free(ports->items[i].label_file);
        line_list_free(&ports->items[i].labels);
    }
    free(ports->items);
}

void triton_config_free(triton_config *t) {
    free_ports(&t->inputs);
    free_ports(&t->outputs);
    sequence_settings_free(&t->sequences);
    json_decref(t->said);
    buffer_free(&t->ignored);
}

const triton_port *triton_find_port(const port_list *ports, const char *name) {
    for (size_t i = 0; i < ports->count; i++)
        if (strcmp(ports->items[i].name, name) == 0) return &ports->items[i];
    return NULL;
}

const triton_port *triton_first_labelled(const triton_config *t) {
    for (size_t i = 0; i < t->outputs.count; i++)
        if (t->outputs.items[i].label_file) return &t->outputs.items[i];
    return NULL;
}

static shape with_batch(shape s, bool batched) {
    if (!batched) return s;
    memmove(s.dims + 1, s.dims, s.rank++ * sizeof *s.dims);
    s.dims[0] = DYNAMIC;
    return s;
}

static bool hold_alike(shape a, shape b) {
    size_t free_axes[2] = {0}, counts[2] = {0};
    shape *both[] = {&a, &b};
    for (size_t n = 0; n < 2; n++) {
        for (size_t axis = 0; axis < both[n]->rank; axis++) {
            free_axes[n] += both[n]->dims[axis] == DYNAMIC;
            both[n]->dims[axis] = llabs(both[n]->dims[axis]);
        }
        if (!shape_count(both[n], &counts[n])) return false;
    }
    return free_axes[0] == free_axes[1] && counts[0] == counts[1];
}

/* Where the config leaves open a size that the graph fixes, the graph's is taken. */
static bool fit_graph(shape *inner, const tensor_spec *spec, bool may_narrow) {
    if (spec->any_rank) return true;
    if (inner->rank != spec->shape.rank) return false;
    for (size_t axis = 0; axis < inner->rank; axis++) {
        int64_t fixed = spec->shape.dims[axis], *dim = &inner->dims[axis];
        if (fixed != DYNAMIC && *dim != DYNAMIC && *dim != fixed) return false;
        if (may_narrow && *dim == DYNAMIC) *dim = fixed;
    }
    return true;
}

bool triton_shape_spec(const triton_port *port, bool batched, tensor_spec *spec, error *err) {
    if (port->has_type && port->type != spec->type)
        return error_set(err, ERR_INVALID, "its data_type is %s, but the graph's is %s",
                         datatype_name(port->type), datatype_name(spec->type));
    if (!port->has_dims) return true;

    shape outer = with_batch(port->dims, batched),
          inner = with_batch(port->has_reshape ? port->reshape : port->dims, batched);
    /* Triton has no way to write a scalar but as [1]. */
    if (!port->has_reshape && !spec->any_rank && inner.rank == spec->shape.rank + 1 &&
        inner.dims[inner.rank - 1] == 1)
        inner.rank--;
    bool reshaped = !shape_equal(&outer, &inner, 0);
    if (reshaped && !hold_alike(outer, inner))
        return error_set(err, ERR_INVALID, "dims %s cannot be reshaped to %s",
                         shape_text(&port->dims).text, shape_text(&port->reshape).text);
    if (!fit_graph(&inner, spec, !reshaped))
        return error_set(err, ERR_INVALID, "it comes to %s%s, but the graph has %s",
                         shape_text(&inner).text,
                         batched ? " with the batch that max_batch_size adds" : "",
                         shape_text(&spec->shape).text);

    for (size_t axis = 0; axis < outer.rank; axis++)
        if (reshaped || !spec->dim_names[axis]) {
            free(spec->dim_names[axis]);
            spec->dim_names[axis] = xstrdup("");
        }
    spec->any_rank = false;
    spec->reshaped = reshaped;
    spec->inner = inner;
    spec->shape = reshaped ? outer : inner;
    return true;
}

static bool check_batch_axis(const tensor_spec *spec, error *err) {
    return spec->presence == DEFAULTED || spec->any_rank ||
           (spec->shape.rank > 0 && spec->shape.dims[0] == DYNAMIC) ||
           error_set(err, ERR_INVALID,
                     "its shape %s has no dynamic first axis, so max_batch_size must be 0",
                     shape_text(&spec->shape).text);
}

static bool shape_specs(const port_list *ports, bool batched, bool are_inputs, spec_list *specs,
                        error *err) {
    const char *noun = are_inputs ? "input" : "output";
    size_t index;
    for (size_t i = 0; i < ports->count; i++)
        if (!spec_find(specs, bytes_of(ports->items[i].name), &index))
            return error_set(err, ERR_INVALID, "the graph has no %s '%s'", noun,
                             ports->items[i].name);

    for (tensor_spec *spec = specs->items; spec < specs->items + specs->count; spec++) {
        const triton_port *port = triton_find_port(ports, spec->name);
        if (!port && ports->count > 0 && !are_inputs) spec->presence = DEFAULTED;
        if ((batched && !check_batch_axis(spec, err)) ||
            (port && !triton_shape_spec(port, batched, spec, err)))
            return error_within(err, "%s '%s'", noun, spec->name);
        if (port && spec->presence == DEFAULTED) spec->presence = OPTIONAL;
    }
    return true;
}

bool triton_shape_signature(const triton_config *t, signature *s, error *err) {
    bool batched = t->max_batch_size > 0;
    return (shape_specs(&t->inputs, batched, true, &s->inputs, err) &&
            shape_specs(&t->outputs, batched, false, &s->outputs, err)) ||
           error_within(err, "config.pbtxt");
}

static spec_list declare_specs(const port_list *ports, bool batched, bool are_inputs) {
    spec_list specs = {xcalloc(ports->count, sizeof *specs.items), ports->count};
    for (size_t i = 0; i < ports->count; i++) {
        const triton_port *port = &ports->items[i];
        tensor_spec *spec = &specs.items[i];
        *spec = (tensor_spec){
            .name = xstrdup(port->name),
            .type = port->type,
            .presence = are_inputs && port->is_optional ? OPTIONAL : REQUIRED,
            .shape = with_batch(port->has_reshape ? port->reshape : port->dims, batched)};
        for (size_t axis = 0; axis < spec->shape.rank; axis++)
            spec->dim_names[axis] = xstrdup("");
    }
    return specs;
}

void triton_declare_signature(const triton_config *t, signature *out) {
    bool batched = t->max_batch_size > 0;
    *out = (signature){.inputs = declare_specs(&t->inputs, batched, true),
                       .outputs = declare_specs(&t->outputs, batched, false)};
}
