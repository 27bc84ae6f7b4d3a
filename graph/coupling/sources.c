/* Operators that make a tensor out of attributes or of sizes. */
#include "graph/coupling/rules.h"

static void constant(step *s) {
    value *out = s->outputs;
    const onnx_attribute *a;
    if ((a = step_attribute(s, "value")) && a->t) {
        *out = value_of_tensor(a->t);
    } else if ((a = step_attribute(s, "sparse_value")) && a->sparse_tensor) {
        *out = value_of_dims(a->sparse_tensor->dims, a->sparse_tensor->n_dims);
    } else if ((a = step_attribute(s, "value_int"))) {
        *out = (value){.has_elements = true, .count = 1, .elements = {term_of(a->i)}};
    } else if ((a = step_attribute(s, "value_float"))) {
        *out = (value){.has_elements = true, .count = 1, .elements = {term_of_float(a->f)}};
    } else if (step_attribute(s, "value_string")) {
        *out = value_of_rank(0);
    } else if (!(step_list(s, "value_ints", 0, out) || step_list(s, "value_floats", 0, out)) ||
               out->count == 0) {
        /* A list that was too long to read looks empty. */
        *out = value_of_rank(1);
    }
}

static void constant_of_shape(step *s) {
    const value *dims = step_input(s, 0);
    const onnx_attribute *a = step_attribute(s, "value");
    if (!dims->has_elements) return;
    step_excuse(s, 0);
    value *out = s->outputs, fill = a && a->t ? value_of_tensor(a->t) : (value){0};
    *out = (value){0};
    value_append_axes(out, dims->elements, dims->count);
    value_make_elements(out);
    for (int i = 0; i < out->count; i++)
        out->elements[i] = fill.elements[0];
}

static void random_tensor(step *s) {
    const onnx_attribute *a = step_attribute(s, "shape");
    if (a) s->outputs[0] = value_of_dims(a->ints, a->n_ints);
}

static void signal_weights(step *s) {
    step_share_inputs(s, 0, SIZE_MAX);
    s->outputs[0] = value_of_rank(step_is(s, "MelWeightMatrix") ? 2 : 1);
}

static int clamped_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? MAX(axis + rank, 0) : MIN(axis, rank));
}

static void shape(step *s) {
    const value *x = step_input(s, 0);
    int start = clamped_axis(step_int(s, "start", 0), x->rank);
    int end = clamped_axis(step_int(s, "end", x->rank), x->rank);
    s->outputs[0] = value_of_list(x->dims + start, (size_t)MAX(end - start, 0));
    if (x->caveat != PADDED) step_excuse(s, 0);
}

static void size(step *s) {
    const value *x = step_input(s, 0);
    term count = term_product(x->dims, x->rank);
    s->outputs[0] = (value){.has_elements = true, .count = 1, .elements = {count}};
    if (x->caveat != PADDED) step_excuse(s, 0);
}

static void range(step *s) {
    value *out = s->outputs;
    *out = value_of_rank(1);
    for (size_t i = 0; i < MIN(s->node->n_input, 3); i++)
        if (step_input(s, i)->count != 1) return;
    term start = step_input(s, 0)->elements[0], limit = step_input(s, 1)->elements[0];
    term delta = step_has(s, 2) ? step_input(s, 2)->elements[0] : term_of(1);
    term span = term_plus(limit, term_times(start, term_of(-1)));
    if (span.factor <= 0) return;
    term_divide(span, delta, &out->dims[0]);
    if (out->dims[0].growth == PER_ROW && term_is(start, 0)) {
        step_excuse(s, 1);
        out->caveat = NUMBERED;
        term_divide(limit, term_rows(), &out->stride);
    }
    value_make_elements(out);
    for (int i = 0; i < out->count; i++)
        out->elements[i] = term_plus(start, term_times(delta, term_of(i)));
}

const rule source_rules[] = {
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"RandomNormal RandomUniform", random_tensor},
    {"BlackmanWindow HammingWindow HannWindow MelWeightMatrix", signal_weights},
    {"Shape", shape},
    {"Size", size},
    {"Range", range},
    {0},
};
