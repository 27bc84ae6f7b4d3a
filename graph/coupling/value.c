#include "graph/coupling/value.h"

#include <string.h>

value value_unknown(void) {
    return (value){.rank = UNKNOWN};
}

value value_of_rank(int rank) {
    if (rank < 0 || rank > MOST_AXES) return value_unknown();
    value v = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        v.dims[axis] = term_unknown();
    return v;
}

value value_of_dims(const int64_t *dims, size_t rank) {
    if (rank > MOST_AXES) return value_unknown();
    value v = {.rank = (int)rank};
    for (size_t axis = 0; axis < rank; axis++)
        v.dims[axis] = term_of(dims[axis]);
    return v;
}

value value_of_list(const term *elements, size_t count) {
    value v = {.rank = 1, .dims = {term_of((int64_t)count)}};
    if (count > MOST_ELEMENTS) return v;
    v.has_elements = true;
    for (; v.count < (int)count; v.count++)
        v.elements[v.count] = elements[v.count];
    return v;
}

value value_mixed(const onnx_node *cause, const char *how) {
    return (value){
        .spread = MIXED, .from_inputs = true, .cause = cause, .how = how, .rank = UNKNOWN};
}

/* A tensor has its data either in a field for its type, or raw. */
static bool read_element(const onnx_tensor *t, size_t i, const void *typed, size_t typed_count,
                         void *out, size_t width) {
    if (i >= typed_count && (i + 1) * width > t->raw_data.len) return false;
    memcpy(out, (i < typed_count ? (const uint8_t *)typed : t->raw_data.data) + i * width, width);
    return true;
}

static term element_of(const onnx_tensor *t, size_t i) {
    int64_t wide;
    int32_t narrow;
    float real;
    switch (t->data_type) {
        case ONNX_INT64:
            if (!read_element(t, i, t->int64_data, t->n_int64_data, &wide, sizeof wide)) break;
            return term_of(wide);
        case ONNX_INT32:
            if (!read_element(t, i, t->int32_data, t->n_int32_data, &narrow, sizeof narrow)) break;
            return term_of(narrow);
        case ONNX_FLOAT:
            if (!read_element(t, i, t->float_data, t->n_float_data, &real, sizeof real)) break;
            return term_of_float(real);
        case ONNX_BOOL:
            if (i < t->n_int32_data) return term_of(t->int32_data[i] != 0);
            if (i < t->raw_data.len) return term_of(t->raw_data.data[i] != 0);
            break;
        default: break;
    }
    return term_unknown();
}

bool value_make_elements(value *v) {
    term count = term_product(v->dims, v->rank);
    v->has_elements = v->rank != UNKNOWN && term_is_known(count) && count.factor >= 0 &&
                      count.factor <= MOST_ELEMENTS;
    for (int axis = 0; axis < v->rank; axis++) {
        term length = v->dims[axis];
        v->has_elements &= term_is_known(length) && (uint64_t)length.factor <= MOST_ELEMENTS;
    }
    v->count = v->has_elements ? (int)count.factor : 0;
    for (int i = 0; i < v->count; i++)
        v->elements[i] = term_unknown();
    return v->has_elements;
}

value value_of_tensor(const onnx_tensor *t) {
    value v = value_of_dims(t->dims, t->n_dims);
    value_make_elements(&v);
    for (int i = 0; i < v.count; i++)
        v.elements[i] = element_of(t, (size_t)i);
    return v;
}

int value_row_axis(const value *v) {
    for (int axis = 0; axis < v->rank; axis++)
        if (v->dims[axis].growth != STEADY) return axis;
    return UNKNOWN;
}

bool value_counts_rows(const value *v) {
    for (int i = 0; i < v->count; i++)
        if (v->elements[i].growth != STEADY) return true;
    return false;
}

bool value_is_free(const value *v) {
    return v->from_inputs && !v->is_place;
}

bool value_number(const value *v, int64_t *out) {
    if (v->count != 1 || !term_is_known(v->elements[0])) return false;
    *out = v->elements[0].factor;
    return true;
}

void value_drop_elements(value *v) {
    v->has_elements = false;
    v->count = 0;
}

void value_insert_axis(value *v, int axis, term length) {
    if (v->rank == MOST_AXES || axis < 0 || axis > v->rank) {
        *v = value_unknown();
        return;
    }
    memmove(v->dims + axis + 1, v->dims + axis, (size_t)(v->rank++ - axis) * sizeof length);
    v->dims[axis] = length;
    if (!term_is(length, 1)) value_drop_elements(v);
}

void value_append_axes(value *v, const term *dims, int count) {
    for (int i = 0; i < count; i++)
        value_insert_axis(v, v->rank, dims[i]);
}

void value_remove_axis(value *v, int axis) {
    if (axis < 0 || axis >= v->rank) {
        *v = value_unknown();
        return;
    }
    if (!term_is(v->dims[axis], 1)) value_drop_elements(v);
    memmove(v->dims + axis, v->dims + axis + 1, (size_t)(--v->rank - axis) * sizeof *v->dims);
}

static term either_length(term a, term b) {
    if (terms_equal(a, b)) return a;
    return a.growth != STEADY ? a : b.growth != STEADY ? b : term_unknown();
}

bool values_clash(const value *a, const value *b) {
    if (a->rank == UNKNOWN || b->rank == UNKNOWN || a->is_empty || b->is_empty) return false;
    return a->rank != b->rank ||
           (a->spread == BY_ROW && b->spread == BY_ROW &&
            (value_row_axis(a) != value_row_axis(b) || terms_differ(a->laps, b->laps)));
}

value value_either(const value *a, const value *b, const onnx_node *chooser) {
    if (a->is_empty || b->is_empty) return a->is_empty ? *b : *a;
    if (a->spread < b->spread || (a->spread == b->spread && a->caveat < b->caveat))
        return value_either(b, a, chooser);
    value v = *a;
    v.from_inputs |= b->from_inputs;
    v.is_place = !value_is_free(a) && !value_is_free(b);
    if (v.spread == MIXED) return v;
    bool counts = value_counts_rows(a) || value_counts_rows(b);
    if (b->spread == BY_ROW && values_clash(a, b))
        return value_mixed(chooser, "may put the rows on different axes");
    if (a->rank != b->rank || a->rank == UNKNOWN) {
        if (v.spread == BY_ROW || counts) return value_mixed(chooser, LOSES_ROWS);
        return (value){.cause = chooser, .rank = UNKNOWN, .is_sequence = v.is_sequence};
    }

    for (int axis = 0; axis < v.rank; axis++) {
        v.dims[axis] = either_length(a->dims[axis], b->dims[axis]);
        if (!terms_equal(a->dims[axis], b->dims[axis]) || !b->has_elements) value_drop_elements(&v);
    }
    for (int i = 0; i < MIN(v.count, b->count); i++)
        if (!terms_equal(a->elements[i], b->elements[i]))
            v.elements[i] = term_blend(a->elements[i], b->elements[i]);
    if (v.caveat == NUMBERED && (b->caveat != NUMBERED || !terms_equal(a->stride, b->stride)))
        v.stride = term_rows();
    return counts && !v.has_elements ? value_mixed(chooser, USES_ROW_COUNT) : v;
}
