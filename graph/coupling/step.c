#include "graph/coupling/step.h"

#include "graph/node.h"

enum { MOST_EXCUSED = 64 };

bool step_is(const step *s, const char *op_type) {
    return strcmp(s->node->op_type, op_type) == 0;
}

bool step_has(const step *s, size_t input) {
    return input < s->node->n_input && s->inputs[input];
}

const value *step_input(const step *s, size_t input) {
    static const value scalar;
    return step_has(s, input) ? s->inputs[input] : &scalar;
}

static const onnx_attribute *find_attribute(const onnx_node *node, const call *c,
                                            const char *name) {
    const onnx_attribute *a = node_attribute(node, name);
    if (!a || !*a->ref_attr_name || !c) return a;
    const onnx_attribute *given = find_attribute(c->node, c->caller, a->ref_attr_name);
    const onnx_function *f = c->function;
    return given ? given
                 : attribute_among(f->attribute_proto, f->n_attribute_proto, a->ref_attr_name);
}

const onnx_attribute *step_attribute(const step *s, const char *name) {
    return find_attribute(s->node, s->call, name);
}

int64_t step_int(const step *s, const char *name, int64_t fallback) {
    const onnx_attribute *a = step_attribute(s, name);
    return a ? a->i : fallback;
}

bytes step_text(const step *s, const char *name) {
    const onnx_attribute *a = step_attribute(s, name);
    return a && a->s.len > 0 ? (bytes){(const char *)a->s.data, a->s.len} : bytes_of("");
}

bool step_list(const step *s, const char *attribute, size_t input, value *out) {
    const onnx_attribute *a = step_attribute(s, attribute);
    if (!a) {
        *out = *step_input(s, input);
        return step_has(s, input);
    }
    term items[MOST_ELEMENTS];
    size_t count = a->n_ints + a->n_floats;
    for (size_t i = 0; i < MIN(count, MOST_ELEMENTS); i++)
        items[i] = i < a->n_ints ? term_of(a->ints[i]) : term_of_float(a->floats[i - a->n_ints]);
    *out = value_of_list(items, count);
    return true;
}

int axis_of(term axis, int rank) {
    if (!term_is_known(axis) || axis.factor < -rank || axis.factor >= rank) return UNKNOWN;
    return (int)(axis.factor < 0 ? axis.factor + rank : axis.factor);
}

int step_axis(const step *s, int64_t fallback, int rank) {
    return axis_of(term_of(step_int(s, "axis", fallback)), rank);
}

bool axes_of(const value *list, int rank, unsigned *out) {
    *out = 0;
    for (int i = 0; i < list->count; i++) {
        int axis = axis_of(list->elements[i], rank);
        if (axis == UNKNOWN) return false;
        *out |= 1U << axis;
    }
    return list->has_elements;
}

void step_couple(step *s, const char *how) {
    if (!s->how) s->how = how;
}

void step_across(step *s, const value *v, int first, int last) {
    int axis = value_row_axis(v);
    if (axis != UNKNOWN && axis >= first && axis <= last) step_couple(s, ACROSS_ROWS);
}

void step_share_inputs(step *s, size_t first, size_t last) {
    for (size_t i = first; i <= last && i < s->node->n_input; i++)
        if (step_input(s, i)->spread == BY_ROW) step_couple(s, "takes its weights from the rows");
}

void step_excuse(step *s, size_t input) {
    if (input < MOST_EXCUSED) s->excused |= 1ULL << input;
}

term step_meet(step *s, term a, term b) {
    if (term_is(b, 1) || terms_equal(a, b)) return a;
    if (term_is(a, 1)) return b;
    if (a.growth != b.growth && (term_is_known(a) || term_is_known(b)))
        step_couple(s, "treats each row by its place in the batch");
    if (a.growth != b.growth) return a.growth > b.growth ? a : b;
    if (!a.unknowns[0] || !b.unknowns[0]) return a.unknowns[0] ? b : a;
    return a.growth == STEADY ? term_unknown() : a;
}

void step_broadcast(step *s, value *into, const term *dims, int rank) {
    if (rank > MOST_AXES) *into = value_unknown();
    if (into->rank == UNKNOWN) return;
    while (into->rank < rank)
        value_insert_axis(into, 0, term_of(1));
    for (int i = 0; i < rank; i++) {
        term *length = &into->dims[into->rank - rank + i];
        *length = step_meet(s, *length, dims[i]);
    }
}

value shape_of(const value *v) {
    value out = {.rank = v->rank};
    memcpy(out.dims, v->dims, sizeof out.dims);
    return out;
}

bool rows_differ(const value *v) {
    return v->from_inputs || v->caveat != NO_CAVEAT;
}

/* What the inputs bring to each output. */
typedef struct input_summary {
    bool from_inputs, is_free, depends_on_rows;
    const value *by_row;
    const value *with_caveat; /* this and the next only if they are not excused */
    bool counts_rows, needs_row_axis;
} input_summary;

static input_summary sum_up_inputs(step *s) {
    input_summary in = {0};
    for (size_t i = 0; i < s->node->n_input; i++) {
        const value *v = step_input(s, i);
        in.from_inputs |= v->from_inputs;
        in.depends_on_rows |= v->spread != SHARED || value_counts_rows(v);
        in.is_free |= value_is_free(v);
        if (v->spread == BY_ROW && in.by_row && terms_differ(v->laps, in.by_row->laps))
            step_couple(s, PAIRS_ROWS);
        if (v->spread == BY_ROW && !in.by_row) in.by_row = v;
        if (i < MOST_EXCUSED && s->excused >> i & 1) continue;
        if (v->caveat != NO_CAVEAT) in.with_caveat = v;
        in.counts_rows |= value_counts_rows(v);
        in.needs_row_axis |= v->spread == BY_ROW;
    }
    return in;
}

const char *caveat_text(caveat c) {
    return c == NUMBERED ? "tells each row its place in the batch"
                         : "pads each row to the longest in the batch";
}

static const char *find_fault(const input_summary *in, const value *out) {
    if (out->rank == UNKNOWN && in->depends_on_rows) return LOSES_ROWS;
    int row_axes = 0;
    for (int axis = 0; axis < out->rank; axis++) {
        if (out->dims[axis].growth == IRREGULAR) return "regroups the rows";
        row_axes += out->dims[axis].growth == PER_ROW;
    }
    if (row_axes > 1) return PAIRS_ROWS;
    if (row_axes == 0 && in->needs_row_axis) return ACROSS_ROWS;
    return in->counts_rows && !out->has_elements ? USES_ROW_COUNT : NULL;
}

static void settle(const step *s, const input_summary *in, value *out) {
    const char *how = s->how ? s->how : find_fault(in, out);
    if (how) {
        *out = value_mixed(s->node, how);
    } else if (in->with_caveat && out->caveat == NO_CAVEAT) {
        *out = value_mixed(in->with_caveat->cause, caveat_text(in->with_caveat->caveat));
    } else {
        out->spread = value_row_axis(out) == UNKNOWN ? SHARED : BY_ROW;
        out->from_inputs = in->from_inputs && out->spread == BY_ROW;
        out->is_place |= !in->is_free;
        if (out->caveat == NO_CAVEAT || !out->cause) out->cause = s->node;
        if (out->laps.factor == 0) out->laps = in->by_row ? in->by_row->laps : term_of(1);
        if (!out->has_elements && !out->is_sequence) value_make_elements(out);
    }
}

void step_settle(step *s) {
    input_summary in = sum_up_inputs(s);
    for (size_t i = 0; i < s->node->n_output; i++)
        settle(s, &in, &s->outputs[i]);
}
