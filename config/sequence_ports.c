#include "config/sequence_ports.h"

#include <stdlib.h>

bool sequence_graph_has_batch(const sequence_settings *s, const signature *graph) {
    size_t index;
    for (size_t i = 0; i < s->state_count; i++)
        if (spec_find(&graph->inputs, bytes_of(s->states[i].input_name), &index) &&
            graph->inputs.items[index].shape.rank <= s->states[i].dims.rank)
            return false;
    return signature_has_rows(graph);
}

typedef struct binder {
    const triton_config *config;
    signature *wire;
    bool *is_taken; /* for each input */
    size_t bytes_left;
} binder;

static bool find_port(const spec_list *specs, const char *noun, const char *name, datatype type,
                      size_t *index, error *err) {
    if (!spec_find(specs, bytes_of(name), index))
        return error_set(err, ERR_INVALID, "the graph has no %s '%s'", noun, name);
    const tensor_spec *spec = &specs->items[*index];
    return (spec->type == type && !spec->as_json) ||
           error_set(err, ERR_INVALID, "it is %s, but the graph's %s '%s' is %s",
                     datatype_name(type), noun, name,
                     spec->as_json ? "no tensor" : datatype_name(spec->type));
}

static bool take_input(binder *b, const char *name, datatype type, size_t *index, error *err) {
    if (!find_port(&b->wire->inputs, "input", name, type, index, err)) return false;
    if (b->is_taken[*index] || triton_find_port(&b->config->inputs, name))
        return error_set(err, ERR_INVALID,
                         "the server fills it, so no other input, control_input or state may have "
                         "its name");
    b->is_taken[*index] = true;
    b->wire->inputs.items[*index].presence = DEFAULTED;
    return true;
}

static shape with_ones(shape s) {
    for (size_t axis = 0; axis < s.rank; axis++)
        if (s.dims[axis] == DYNAMIC) s.dims[axis] = 1;
    return s;
}

static bool bind_control(binder *b, control_input *c, error *err) {
    if (!take_input(b, c->name, c->type, &c->index, err)) return false;
    const tensor_spec *spec = &b->wire->inputs.items[c->index];
    c->shape = spec->any_rank ? (shape){b->config->max_batch_size > 0 ? 2 : 1, {1, 1}}
                              : with_ones(spec->shape);
    size_t count;
    return (shape_count(&c->shape, &count) && count == 1) ||
           error_set(err, ERR_INVALID, "it holds one value, but the graph has %s",
                     shape_text(&spec->shape).text);
}

static bool shape_state(binder *b, state_tensor *s, error *err) {
    tensor_spec *spec = &b->wire->inputs.items[s->input];
    triton_port port = {.has_dims = true, .dims = s->dims};
    size_t batch_axes = b->config->max_batch_size > 0;
    if (!triton_shape_spec(&port, batch_axes, spec, err)) return false;
    s->shape = spec->inner;
    if (batch_axes) s->shape.dims[0] = 1;

    shape *first = &s->initial.shape;
    *first = with_ones(s->shape);
    for (size_t axis = batch_axes; s->has_initial_dims && axis < first->rank; axis++)
        first->dims[axis] = s->initial_dims.dims[axis - batch_axes];
    return shape_fits(first, &s->shape) ||
           error_set(err, ERR_INVALID, "its initial_state comes to %s, but the graph has %s",
                     shape_text(first).text, shape_text(&s->shape).text);
}

static bool check_file(const state_tensor *s, error *err) {
    const tensor *t = &s->initial;
    if (!tensor_is_whole(t))
        return error_set(err, ERR_INVALID, "the %zu bytes of its data_file '%s' are not %s %s",
                         t->size, s->data_file, datatype_name(t->type),
                         shape_text(&s->initial_dims).text);
    for (size_t i = 0; t->type == TYPE_BOOL && i < t->size; i++)
        if ((uint8_t)s->data.data[i] > 1)
            return error_set(err, ERR_INVALID, "byte %zu of its data_file '%s' is neither 0 nor 1",
                             i, s->data_file);
    return true;
}

static bool measure_initial(binder *b, state_tensor *s, error *err) {
    tensor *t = &s->initial;
    size_t count;
    bool is_countable = shape_count(&t->shape, &count);
    t->type = s->type;
    t->data = s->data_file ? buffer_view(&s->data).data : NULL;
    /* Zeros are also empty strings. */
    size_t width = t->type == TYPE_BYTES ? sizeof(uint32_t) : datatype_width(t->type);
    if (is_countable) t->size = s->data_file ? s->data.size : count * width;
    if (!is_countable || t->size > b->bytes_left)
        return error_set(err, ERR_INVALID,
                         "with it, one sequence would take more than all may (--sequence-bytes)");
    b->bytes_left -= t->size;
    return !s->data_file || check_file(s, err);
}

static bool bind_state(binder *b, state_tensor *s, error *err) {
    if (!take_input(b, s->input_name, s->type, &s->input, err) ||
        !find_port(&b->wire->outputs, "output", s->output_name, s->type, &s->output, err))
        return false;
    if (!triton_find_port(&b->config->outputs, s->output_name))
        b->wire->outputs.items[s->output].presence = DEFAULTED;
    return shape_state(b, s, err) && measure_initial(b, s, err);
}

static bool bind_all(binder *b, sequence_settings *s, error *err) {
    for (control_input *c = s->controls; c < s->controls + CONTROL_KIND_COUNT; c++)
        if (c->name && !bind_control(b, c, err))
            return error_within(err, "config.pbtxt: control_input '%s'", c->name);
    for (size_t i = 0; i < s->state_count; i++)
        if (!bind_state(b, &s->states[i], err))
            return error_within(err, "config.pbtxt: state '%s'", s->states[i].input_name);
    return true;
}

bool sequence_ports_bind(triton_config *t, size_t most_bytes, signature *wire, error *err) {
    binder b = {t, wire, xcalloc(wire->inputs.count, sizeof(bool)), most_bytes};
    bool ok = bind_all(&b, &t->sequences, err);
    free(b.is_taken);
    return ok;
}

bool sequence_fills_input(const sequence_settings *s, size_t index) {
    for (size_t kind = 0; kind < CONTROL_KIND_COUNT; kind++)
        if (s->controls[kind].name && s->controls[kind].index == index) return true;
    for (size_t i = 0; i < s->state_count; i++)
        if (s->states[i].input == index) return true;
    return false;
}

bool sequence_keeps_output(const triton_config *t, size_t index) {
    const sequence_settings *s = &t->sequences;
    for (size_t i = 0; i < s->state_count; i++)
        if (s->states[i].output == index)
            return !triton_find_port(&t->outputs, s->states[i].output_name);
    return false;
}

static bool shows_all_of(const spec_list *specs, const spec_list *others) {
    for (const tensor_spec *other = others->items; other < others->items + others->count; other++) {
        size_t index;
        if (other->presence == DEFAULTED) continue;
        if (!spec_find(specs, bytes_of(other->name), &index)) return false;
        const tensor_spec *spec = &specs->items[index];
        if (spec->presence != other->presence || spec->type != other->type ||
            !shape_equal(&spec->shape, &other->shape, 0) || spec->reshaped != other->reshaped ||
            (spec->reshaped && !shape_equal(&spec->inner, &other->inner, 0)))
            return false;
    }
    return true;
}

bool sequence_ports_look_alike(const signature *a, const signature *b) {
    return shows_all_of(&a->inputs, &b->inputs) && shows_all_of(&b->inputs, &a->inputs) &&
           shows_all_of(&a->outputs, &b->outputs) && shows_all_of(&b->outputs, &a->outputs);
}
