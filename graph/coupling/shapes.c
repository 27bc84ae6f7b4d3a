/* Operators that give the same elements another shape, or more room. */
#include "graph/coupling/rules.h"

/* Elements keep their order, and all the rows' parts are gone through once for each step of the
 * axes before them. The new row axis must take whole laps of that. Either side of it can show how
 * many, which matters where one has a length that the exporter fixed and the other has not. */
static bool find_laps(const value *x, const value *out, term *laps) {
    int from = value_row_axis(x), to = value_row_axis(out);
    term before = term_times(x->laps, term_product(x->dims, from));
    term part, by_part, per_row, rest;
    bool has_part = term_divide(term_product(x->dims + from, x->rank - from), x->laps, &part) &&
                    term_divide(term_product(out->dims + to, out->rank - to), part, &by_part);
    bool has_laps = term_divide(before, term_product(out->dims, to), laps);
    if (has_part && !(has_laps && term_is_known(*laps))) *laps = by_part;
    if (!has_laps && !has_part) return false;
    term_divide(out->dims[to], term_rows(), &per_row);
    return term_divide(per_row, *laps, &rest) || !term_is_known(per_row);
}

static void follow_rows(step *s, const value *x, value *out) {
    if (x->spread != BY_ROW) return;
    if (value_row_axis(out) == UNKNOWN) {
        if (term_is_known(term_product(out->dims, out->rank)))
            step_couple(s, "fixes the number of rows");
        *out = value_unknown();
    } else if (!find_laps(x, out, &out->laps)) {
        step_couple(s, "deals the rows' elements out to other rows");
    }
}

static void give_shape(step *s, const value *x, const term *dims, int rank) {
    value *out = s->outputs;
    if (rank > MOST_AXES) return;
    *out = *x;
    out->rank = rank;
    memcpy(out->dims, dims, (size_t)rank * sizeof *dims);
    value sized = shape_of(out);
    if (!value_make_elements(&sized) || sized.count != x->count) value_drop_elements(out);
    follow_rows(s, x, out);
}

static void reshape(step *s) {
    const value *x = step_input(s, 0);
    value target;
    if (!step_list(s, "shape", 1, &target) || !target.has_elements) return;
    term *dims = target.elements, *open = NULL;
    for (int i = 0; i < target.count; i++) {
        if (term_is(dims[i], 0) && i < x->rank && !step_int(s, "allowzero", 0))
            dims[i] = x->dims[i];
        if (!term_is(dims[i], -1)) continue;
        open = &dims[i];
        *open = term_of(1);
    }
    if (open) term_divide(term_product(x->dims, x->rank), term_product(dims, target.count), open);
    if (x->spread == BY_ROW) step_excuse(s, 1);
    give_shape(s, x, dims, target.count);
    if (value_counts_rows(&target) && x->spread != BY_ROW) step_couple(s, USES_ROW_COUNT);
}

static void flatten(step *s) {
    const value *x = step_input(s, 0);
    int axis = step_int(s, "axis", 1) == x->rank ? x->rank : step_axis(s, 1, x->rank);
    if (axis == UNKNOWN) return;
    term dims[] = {term_product(x->dims, axis), term_product(x->dims + axis, x->rank - axis)};
    give_shape(s, x, dims, 2);
}

static void squeeze(step *s) {
    const value *x = step_input(s, 0);
    value list;
    unsigned axes = 0;
    if (step_list(s, "axes", 1, &list) && !axes_of(&list, x->rank, &axes)) return;
    for (int axis = 0; list.count == 0 && axis < x->rank; axis++) {
        if (x->dims[axis].growth == STEADY && !term_is_known(x->dims[axis])) return;
        axes |= (unsigned)term_is(x->dims[axis], 1) << axis;
    }
    s->outputs[0] = *x;
    for (int axis = x->rank; axis-- > 0;)
        if (axes >> axis & 1) value_remove_axis(s->outputs, axis);
}

static void unsqueeze(step *s) {
    const value *x = step_input(s, 0);
    value list;
    unsigned axes;
    if (!step_list(s, "axes", 1, &list) || !axes_of(&list, x->rank + list.count, &axes)) return;
    s->outputs[0] = *x;
    for (int axis = 0; axis < x->rank + list.count; axis++)
        if (axes >> axis & 1) value_insert_axis(s->outputs, axis, term_of(1));
}

static void transpose(step *s) {
    const value *x = step_input(s, 0);
    value order, out = *x;
    bool is_given = step_list(s, "perm", SIZE_MAX, &order) && order.count > 0;
    unsigned axes;
    if (is_given &&
        (order.count != x->rank || !axes_of(&order, x->rank, &axes) || axes + 1 != 1U << x->rank))
        return;
    int source[MOST_AXES];
    for (int axis = 0; axis < x->rank; axis++) {
        source[axis] = is_given ? axis_of(order.elements[axis], x->rank) : x->rank - 1 - axis;
        out.dims[axis] = x->dims[source[axis]];
    }
    for (int i = 0; i < x->count; i++) {
        int64_t rest = i, from = 0;
        for (int axis = x->rank; axis-- > 0; rest /= out.dims[axis].factor) {
            int after = source[axis] + 1;
            from += rest % out.dims[axis].factor *
                    term_product(x->dims + after, x->rank - after).factor;
        }
        out.elements[i] = x->elements[from];
    }
    s->outputs[0] = out;
}

/* For a tensor that has been made larger by repeating it. */
static void repeat_elements(const value *x, value *out) {
    if (!value_make_elements(out)) return;
    if (x->count == 0 || (x->count > 1 && x->count != out->count && out->rank > 1)) {
        value_drop_elements(out);
        return;
    }
    for (int i = 0; i < out->count; i++)
        out->elements[i] = x->elements[i % x->count];
}

static void expand(step *s) {
    const value *x = step_input(s, 0), *dims = step_input(s, 1);
    if (!dims->has_elements) return;
    step_excuse(s, 1);
    s->outputs[0] = *x;
    s->outputs[0].laps = x->spread == BY_ROW ? x->laps : term_of(1);
    step_broadcast(s, s->outputs, dims->elements, dims->count);
    repeat_elements(x, s->outputs);
}

static void tile(step *s) {
    const value *x = step_input(s, 0), *repeats = step_input(s, 1);
    if (!repeats->has_elements || repeats->count != x->rank) return;
    step_excuse(s, 1);
    value *out = s->outputs;
    int row_axis = value_row_axis(x);
    *out = *x;
    for (int axis = 0; axis < x->rank; axis++)
        out->dims[axis] = term_times(x->dims[axis], repeats->elements[axis]);
    out->laps = row_axis == UNKNOWN ? term_of(1) : term_times(x->laps, repeats->elements[row_axis]);
    repeat_elements(x, out);
}

/* The axes that a list of amounts applies to, which are all unless they are named. */
static bool list_axes(const step *s, size_t input, int rank, value *out) {
    unsigned axes;
    if (step_list(s, "axes", input, out) && (out->count > 0 || !out->has_elements))
        return axes_of(out, rank, &axes);
    for (out->count = 0; out->count < rank; out->count++)
        out->elements[out->count] = term_of(out->count);
    return true;
}

static void pad(step *s) {
    const value *x = step_input(s, 0);
    value pads, axes, out = shape_of(x);
    if (!step_list(s, "pads", 1, &pads) || !list_axes(s, 3, x->rank, &axes) ||
        pads.count != 2 * axes.count)
        return;
    step_share_inputs(s, 2, 2);
    for (int i = 0; i < axes.count; i++) {
        term *length = &out.dims[axis_of(axes.elements[i], x->rank)];
        term before = pads.elements[i], after = pads.elements[i + axes.count];
        if (length->growth != STEADY && !(term_is(before, 0) && term_is(after, 0)))
            step_couple(s, MOVES_ROWS);
        *length = term_plus(*length, term_plus(before, after));
    }
    s->outputs[0] = out;
}

static void resize(step *s) {
    const value *x = step_input(s, 0);
    bool by_size = step_has(s, 3) && !term_is(step_input(s, 3)->dims[0], 0);
    size_t input = by_size ? 3 : s->node->n_input > 2 ? 2 : 1;
    value amounts, axes, out = shape_of(x);
    if (!step_list(s, "scales", input, &amounts) || !list_axes(s, SIZE_MAX, x->rank, &axes) ||
        amounts.count != axes.count)
        return;
    bytes policy = step_text(s, "keep_aspect_ratio_policy");
    bool is_exact = policy.size == 0 || bytes_are(policy, "stretch");
    for (int i = 0; i < axes.count; i++) {
        term *length = &out.dims[axis_of(axes.elements[i], x->rank)], amount = amounts.elements[i];
        term wanted = by_size ? amount : term_times(*length, amount);
        bool is_kept = by_size ? is_exact && wanted.growth == PER_ROW : term_is(amount, 1);
        if (length->growth != STEADY && !is_kept) step_couple(s, ACROSS_ROWS);
        if (length->growth == STEADY && amount.growth != STEADY) step_couple(s, USES_ROW_COUNT);
        if (length->growth != STEADY && !wanted.unknowns[0] && !terms_equal(wanted, *length))
            step_couple(s, ACROSS_ROWS);
        *length = is_exact ? wanted : term_unknown();
    }
    step_excuse(s, input);
    s->outputs[0] = out;
}

const rule shape_rules[] = {
    {"Reshape", reshape},
    {"Flatten", flatten},
    {"Squeeze", squeeze},
    {"Unsqueeze ExpandDims", unsqueeze},
    {"Transpose", transpose},
    {"Expand", expand},
    {"Tile", tile},
    {"Pad", pad},
    {"Resize Upsample", resize},
    {0},
};
