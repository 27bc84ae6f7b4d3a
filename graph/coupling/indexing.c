/* Operators that pick parts of tensors, or put parts together. */
#include "graph/coupling/rules.h"

/* Fills `out`, whose shape is set, with the elements of `x` at these places along an axis. */
static void pick_elements(const value *x, int axis, const int64_t *places, int count, value *out) {
    if (x->count == 0 || !value_make_elements(out)) {
        value_drop_elements(out);
        return;
    }
    int64_t length = x->dims[axis].factor;
    int64_t run = term_product(x->dims + axis + 1, x->rank - axis - 1).factor;
    for (int i = 0; i < out->count && count > 0; i++) {
        int64_t place = places[i / run % count], from = i / run / count * length * run + i % run;
        if (place < -length || place >= length) {
            value_drop_elements(out);
            return;
        }
        out->elements[i] = x->elements[from + (place < 0 ? place + length : place) * run];
    }
}

static void pick_run(const value *x, int axis, int64_t start, int64_t stride, value *out) {
    int64_t places[MOST_ELEMENTS];
    term count = out->dims[axis];
    value_drop_elements(out);
    if (x->count == 0 || !term_is_known(count) || (uint64_t)count.factor > MOST_ELEMENTS) return;
    for (int i = 0; i < count.factor; i++)
        places[i] = start + i * stride;
    pick_elements(x, axis, places, (int)count.factor, out);
}

typedef struct cut {
    term start, end, stride;
} cut;

static bool takes_all(cut c, term length) {
    bool from_start =
        term_is(c.start, 0) || (term_is_known(c.start) && c.start.factor <= -INT32_MAX);
    bool to_end = terms_equal(c.end, length) || (term_is_known(c.end) && c.end.factor >= INT32_MAX);
    return from_start && to_end && term_is(c.stride, 1);
}

static int64_t clamped(int64_t place, int64_t length, int64_t least) {
    place = place < 0 ? place + length : place;
    return MIN(MAX(place, least), length + least);
}

static void slice_axis(value *v, int axis, cut c) {
    const value whole = *v;
    term *length = &v->dims[axis];
    value_drop_elements(v);
    bool is_known = term_is_known(c.start) && term_is_known(c.end) && term_is_known(c.stride);
    if (is_known && term_is_known(*length) && (uint64_t)length->factor <= INT32_MAX &&
        c.stride.factor != 0) {
        int64_t stride = MIN(MAX(c.stride.factor, -INT32_MAX), INT32_MAX), back = stride < 0;
        int64_t start = MAX(clamped(c.start.factor, length->factor, -back), 0);
        int64_t span = clamped(c.end.factor, length->factor, -back) - start;
        *length = term_of(MAX((span + stride + (back ? 1 : -1)) / stride, 0));
        pick_run(&whole, axis, start, stride, v);
    } else if (term_is(c.start, 0) && term_is(c.stride, 1) && !term_is_known(c.end)) {
        *length = c.end;
    } else {
        bool is_first = term_is(c.start, 0) && term_is(c.end, 1);
        bool is_last = is_known && c.start.factor == -1 && c.end.factor >= INT32_MAX;
        *length = term_is(c.stride, 1) && (is_first || is_last) ? term_of(1) : term_unknown();
    }
}

static void slice(step *s) {
    value starts, ends, axes, strides, out = *step_input(s, 0);
    bool has_axes = step_list(s, "axes", 3, &axes),
         has_strides = step_list(s, "steps", 4, &strides);
    if (!step_list(s, "starts", 1, &starts) || !step_list(s, "ends", 2, &ends) ||
        !starts.has_elements || ends.count != starts.count ||
        (has_axes && axes.count != starts.count) || (has_strides && strides.count != starts.count))
        return;
    for (int i = 0; i < starts.count; i++) {
        int axis = axis_of(has_axes ? axes.elements[i] : term_of(i), out.rank);
        if (axis == UNKNOWN) return;
        cut c = {starts.elements[i], ends.elements[i],
                 has_strides ? strides.elements[i] : term_of(1)};
        if (takes_all(c, out.dims[axis])) continue;
        if (out.dims[axis].growth != STEADY) step_couple(s, MOVES_ROWS);
        if (c.end.growth != STEADY) step_couple(s, USES_ROW_COUNT);
        slice_axis(&out, axis, c);
    }
    step_excuse(s, 2);
    s->outputs[0] = out;
}

static void split(step *s) {
    const value *x = step_input(s, 0);
    int axis = step_axis(s, 0, x->rank);
    size_t parts = s->node->n_output;
    if (axis == UNKNOWN) return;
    if (parts > 1 && axis == value_row_axis(x)) step_couple(s, MOVES_ROWS);
    value sizes;
    bool has_sizes = step_list(s, "split", 1, &sizes);
    term start = term_of(0);
    for (size_t i = 0; i < parts; i++) {
        value *out = &s->outputs[i];
        *out = *x;
        if (!has_sizes || parts == 1)
            term_divide(x->dims[axis], term_of((int64_t)parts), &out->dims[axis]);
        else
            out->dims[axis] = i < (size_t)sizes.count ? sizes.elements[i] : term_unknown();
        value_drop_elements(out);
        if (term_is_known(start) && (uint64_t)start.factor <= MOST_ELEMENTS)
            pick_run(x, axis, start.factor, 1, out);
        start = term_plus(start, out->dims[axis]);
    }
}

/* The operands of QLinearConcat are every third input, among their scales. */
static size_t first_part(const step *s) {
    return step_is(s, "Concat") ? 0 : 2;
}

static size_t next_part(const step *s, size_t input) {
    return input + (step_is(s, "Concat") ? 1 : 3);
}

static void join_elements(const step *s, int axis, value *out) {
    if (!value_make_elements(out) || out->count == 0) return;
    int rounds = (int)term_product(out->dims, axis).factor, filled = 0;
    for (int round = 0; round < rounds; round++)
        for (size_t i = first_part(s); i < s->node->n_input; i = next_part(s, i)) {
            const value *part = step_input(s, i);
            int run = part->count / rounds;
            for (int k = 0; k < run && filled < out->count; k++)
                out->elements[filled++] = part->elements[round * run + k];
        }
    if (filled < out->count) value_drop_elements(out);
}

/* GatherND and ScatterND take indices whose last axis has been put together from columns. */
static void join_numbering(const value *part, int axis, value *out) {
    term before = out->dims[axis];
    bool is_column = axis == out->rank - 1 && term_is_known(before) && before.factor >= 0 &&
                     before.factor < MOST_AXES && term_is(part->dims[axis], 1);
    bool is_sound = is_column && out->caveat == NO_CAVEAT && part->caveat == NUMBERED;
    out->stride = is_sound ? part->stride : term_rows();
    out->column = before.factor;
    out->caveat = MAX(out->caveat, part->caveat);
    out->cause = part->cause;
}

static void concat(step *s) {
    value out = shape_of(step_input(s, first_part(s)));
    int axis = step_axis(s, 1, out.rank);
    if (axis == UNKNOWN) return;
    out.dims[axis] = term_of(0);
    for (size_t i = first_part(s); i < s->node->n_input; i = next_part(s, i)) {
        const value *part = step_input(s, i);
        if (part->rank != out.rank) return;
        if (part->caveat != NO_CAVEAT) join_numbering(part, axis, &out);
        term before = out.dims[axis], more = part->dims[axis];
        if (before.factor != 0 && more.factor != 0 && (before.growth || more.growth))
            step_couple(s, JOINS_ROWS);
        for (int k = 0; k < out.rank; k++)
            out.dims[k] =
                k == axis ? term_plus(before, more) : step_meet(s, out.dims[k], part->dims[k]);
    }
    join_elements(s, axis, &out);
    s->outputs[0] = out;
}

/* Indexing along the row axis is harmless if each row names its own part. */
static void index_rows(step *s, size_t input, const value *data, int64_t column) {
    const value *indices = step_input(s, input);
    term per_row;
    term_divide(data->dims[value_row_axis(data)], term_rows(), &per_row);
    bool is_own = indices->caveat == NUMBERED && indices->column == column &&
                  term_is(data->laps, 1) && !terms_differ(indices->stride, per_row) &&
                  term_is_known(indices->stride) == term_is_known(per_row);
    if (!is_own) step_couple(s, MOVES_ROWS);
    step_excuse(s, input);
}

static void gather(step *s) {
    const value *data = step_input(s, 0), *indices = step_input(s, 1);
    int axis = step_is(s, "Gather") ? step_axis(s, 0, data->rank)
                                    : axis_of(term_of(step_int(s, "gather_axis", 0)), data->rank);
    if (axis == UNKNOWN) return;
    if (axis == value_row_axis(data) && !rows_differ(data) && indices->caveat == NO_CAVEAT)
        step_excuse(s, 0);
    else if (axis == value_row_axis(data))
        index_rows(s, 1, data, 0);
    value *out = s->outputs;
    *out = (value){0};
    value_append_axes(out, data->dims, axis);
    value_append_axes(out, indices->dims, indices->rank);
    value_append_axes(out, data->dims + axis + 1, data->rank - axis - 1);

    int64_t places[MOST_ELEMENTS];
    for (int i = 0; i < indices->count; i++) {
        if (!term_is_known(indices->elements[i])) return;
        places[i] = indices->elements[i].factor;
    }
    if (indices->has_elements) pick_elements(data, axis, places, indices->count, out);
}

/* Away from `axis`, an index goes with the element in its own place. */
static void check_element_indices(step *s) {
    const value *data = step_input(s, 0), *indices = step_input(s, 1);
    int axis = step_axis(s, 0, data->rank), rows = value_row_axis(data);
    if (rows != UNKNOWN && rows == axis) index_rows(s, 1, data, 0);
    if (value_row_axis(indices) != rows && (rows != UNKNOWN || value_row_axis(indices) != axis))
        step_couple(s, MOVES_ROWS);
}

static void gather_elements(step *s) {
    check_element_indices(s);
    s->outputs[0] = shape_of(step_input(s, 1));
}

static void scatter_elements(step *s) {
    check_element_indices(s);
    if (value_row_axis(step_input(s, 2)) != value_row_axis(step_input(s, 1)))
        step_couple(s, MOVES_ROWS);
    s->outputs[0] = shape_of(step_input(s, 0));
}

/* The shape of what GatherND picks and ScatterND replaces. */
static value index_by_tuples(step *s) {
    const value *data = step_input(s, 0), *indices = step_input(s, 1);
    int64_t skipped = step_int(s, "batch_dims", 0);
    term width = indices->rank > 0 ? indices->dims[indices->rank - 1] : term_unknown();
    if (!term_is_known(width) && value_row_axis(data) >= skipped) step_couple(s, MOVES_ROWS);
    if (!term_is_known(width) || skipped < 0 || skipped > data->rank || width.factor < 0 ||
        width.factor > data->rank - skipped)
        return value_unknown();
    int end = (int)(skipped + width.factor), rows = value_row_axis(data);
    if (rows >= skipped && rows < end) index_rows(s, 1, data, rows - skipped);
    if (rows != UNKNOWN && rows < skipped && rows != value_row_axis(indices))
        step_couple(s, MOVES_ROWS);
    value picked = {0};
    value_append_axes(&picked, indices->dims, indices->rank - 1);
    value_append_axes(&picked, data->dims + end, data->rank - end);
    return picked;
}

static void gather_nd(step *s) {
    s->outputs[0] = index_by_tuples(s);
}

static void scatter_nd(step *s) {
    value replaced = index_by_tuples(s);
    if (replaced.rank == UNKNOWN) return;
    int rows = value_row_axis(&replaced);
    if (rows != value_row_axis(step_input(s, 2))) step_couple(s, MOVES_ROWS);
    for (int axis = rows + 1; axis < replaced.rank; axis++)
        if (replaced.dims[axis].growth != STEADY) step_couple(s, MOVES_ROWS);
    s->outputs[0] = shape_of(step_input(s, 0));
}

/* scikit-learn's way to pick columns, or to look labels up. */
static void extract_features(step *s) {
    const value *x = step_input(s, 0), *indices = step_input(s, 1);
    if (x->rank == 0) return;
    step_across(s, x, x->rank - 1, x->rank - 1);
    value *out = s->outputs;
    *out = shape_of(x);
    out->dims[x->rank - 1] = term_product(indices->dims, indices->rank);
    if (x->rank == 1) value_insert_axis(out, 0, term_of(1));
    if (indices->spread == BY_ROW)
        out->laps = term_times(indices->laps, term_product(indices->dims, value_row_axis(indices)));
}

static void one_hot(step *s) {
    const value *x = step_input(s, 0), *depth = step_input(s, 1);
    step_share_inputs(s, 1, 2);
    s->outputs[0] = shape_of(x);
    value_insert_axis(s->outputs, step_axis(s, -1, x->rank + 1),
                      depth->count == 1 ? depth->elements[0] : term_unknown());
}

/* Each region says which image it is cut from. */
static void crop_regions(step *s) {
    const value *images = step_input(s, 0), *regions = step_input(s, 1);
    if (images->rank != 4 || regions->rank != 2) return;
    step_across(s, images, 1, 3);
    if (value_row_axis(images) == 0) index_rows(s, 2, images, 0);
    s->outputs[0] = value_of_rank(4);
    s->outputs[0].dims[0] = regions->dims[0];
}

const rule indexing_rules[] = {
    {"Slice DynamicSlice", slice},
    {"Split", split},
    {"Concat QLinearConcat", concat},
    {"Gather GatherBlockQuantized", gather},
    {"GatherElements", gather_elements},
    {"ScatterElements Scatter", scatter_elements},
    {"GatherND", gather_nd},
    {"ScatterND", scatter_nd},
    {"ArrayFeatureExtractor", extract_features},
    {"OneHot OneHotEncoder", one_hot},
    {"RoiAlign CropAndResize", crop_regions},
    {0},
};
