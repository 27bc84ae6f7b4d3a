/* Operators that work across axes, and so across the rows if those lie along one. */
#include "graph/coupling/rules.h"

/* Yields the axis, or UNKNOWN. */
static int across_one(step *s, const value *x, term axis) {
    int found = axis_of(axis, x->rank);
    step_across(s, x, found, found);
    return found;
}

static term axis_attribute(const step *s, const char *name, int64_t fallback) {
    return term_of(step_int(s, name, fallback));
}

static void collapse(const step *s, unsigned axes, value *out) {
    for (int axis = out->rank; axis-- > 0;) {
        if (!(axes >> axis & 1)) continue;
        out->dims[axis] = term_of(1);
        if (!step_int(s, "keepdims", 1)) value_remove_axis(out, axis);
    }
}

static void reduce(step *s) {
    const value *x = step_input(s, 0);
    value list;
    bool is_quantized = step_is(s, "QLinearReduceMean") || step_is(s, "ReduceSumInteger");
    bool has_list = step_list(s, "axes", is_quantized ? SIZE_MAX : 1, &list);
    bool takes_all = !has_list || (list.has_elements && list.count == 0);
    unsigned axes = 0;
    if (takes_all && !step_int(s, "noop_with_empty_axes", 0)) {
        if (rows_differ(x)) step_couple(s, ACROSS_ROWS);
        axes = ~0U;
    }
    if (!takes_all && !axes_of(&list, x->rank, &axes)) return;

    value *out = s->outputs;
    *out = shape_of(x);
    collapse(s, axes, out);
    /* Of rows that are all alike, these do not depend on how many there are. */
    if (!rows_differ(x) && x->spread == BY_ROW &&
        (step_is(s, "ReduceMax") || step_is(s, "ReduceMin") || step_is(s, "ReduceMean")))
        step_excuse(s, 0);
    if (step_is(s, "ReduceProd") && x->has_elements && value_make_elements(out) && out->count == 1)
        out->elements[0] = term_product(x->elements, x->count);
    else
        value_drop_elements(out);
}

static void arg_extreme(step *s) {
    int axis = across_one(s, step_input(s, 0), axis_attribute(s, "axis", 0));
    if (axis == UNKNOWN) return;
    s->outputs[0] = shape_of(step_input(s, 0));
    collapse(s, 1U << axis, s->outputs);
    s->outputs[0].is_place = true;
}

static void top_k(step *s) {
    const value *x = step_input(s, 0), *k = step_input(s, 1);
    int axis = across_one(s, x, axis_attribute(s, "axis", -1));
    if (axis == UNKNOWN) return;
    step_share_inputs(s, 1, 1);
    s->outputs[0] = shape_of(x);
    s->outputs[0].dims[axis] = k->count == 1 ? k->elements[0] : term_unknown();
    s->outputs[1] = s->outputs[0];
    s->outputs[1].is_place = true;
}

static void along_axis(step *s, term axis) {
    if (across_one(s, step_input(s, 0), axis) != UNKNOWN)
        s->outputs[0] = shape_of(step_input(s, 0));
}

static void accumulate(step *s) {
    if (step_input(s, 1)->count == 1) along_axis(s, step_input(s, 1)->elements[0]);
}

static void normalize_axis(step *s) {
    along_axis(s, axis_attribute(s, "axis", -1));
}

static void reverse_sequence(step *s) {
    along_axis(s, axis_attribute(s, "time_axis", 0));
    if (step_input(s, 0)->spread == BY_ROW && step_input(s, 1)->spread == SHARED)
        step_couple(s, MOVES_ROWS);
}

static void from_axis_on(step *s, int64_t fallback) {
    const value *x = step_input(s, 0);
    term axis = axis_attribute(s, "axis", fallback);
    along_axis(s, axis);
    if (s->outputs[0].rank != UNKNOWN) step_across(s, x, axis_of(axis, x->rank), x->rank);
}

static void softmax(step *s) {
    if ((domain_is_standard(s->node->domain) ? s->opset : step_int(s, "opset", 13)) >= 13)
        normalize_axis(s);
    else
        from_axis_on(s, domain_is_standard(s->node->domain) ? 1 : -1);
}

/* The later outputs are statistics, or the sum that was normalised. */
static void normalize_layer(step *s) {
    from_axis_on(s, step_is(s, "BiasSoftmax") ? 1 : -1);
    value *out = s->outputs;
    for (size_t i = 1; i < s->node->n_input; i++)
        step_broadcast(s, out, step_input(s, i)->dims, step_input(s, i)->rank);
    if (out->rank == UNKNOWN) return;
    out[1] = out[3] = *out;
    for (int axis = MAX(step_axis(s, -1, out->rank), 0); axis < out->rank; axis++)
        out[1].dims[axis] = term_of(1);
    out[2] = out[1];
}

static void normalize_mean_and_variance(step *s) {
    value list;
    if (!step_list(s, "axes", SIZE_MAX, &list))
        list = value_of_list((term[]){term_of(0), term_of(2), term_of(3)}, 3);
    for (int i = 0; i < list.count; i++)
        across_one(s, step_input(s, 0), list.elements[i]);
    s->outputs[0] = shape_of(step_input(s, 0));
}

static void normalize_batch(step *s) {
    bool is_training =
        step_int(s, "training_mode", 0) || (s->node->n_output > 1 && *s->node->output[1]);
    if (is_training && step_input(s, 0)->spread == BY_ROW)
        step_couple(s, "is in training mode, so it normalises across the rows");
    /* Keras normalises a layer with the rows as channels, each of which has its own statistics. */
    if (value_row_axis(step_input(s, 0)) != 1) step_share_inputs(s, 1, SIZE_MAX);
    s->outputs[0] = shape_of(step_input(s, 0));
}

static void transform_matrices(step *s) {
    const value *x = step_input(s, 0);
    if (x->rank < 2) return;
    step_across(s, x, x->rank - 2, x->rank);
    step_share_inputs(s, 1, 1);
    s->outputs[0] = shape_of(x);
    if (step_is(s, "Det")) s->outputs[0].rank -= 2;
}

static void fourier_transform(step *s) {
    const value *x = step_input(s, 0), *given = step_input(s, 2);
    if (step_has(s, 2) && given->count != 1) return;
    term fallback = axis_attribute(s, "axis", s->opset >= 20 ? -2 : 1);
    int axis = across_one(s, x, step_has(s, 2) ? given->elements[0] : fallback);
    if (axis == UNKNOWN) return;
    s->outputs[0] = shape_of(x);
    s->outputs[0].dims[axis] = term_unknown();
    s->outputs[0].dims[x->rank - 1] = term_unknown();
}

static void loss(step *s) {
    const value *x = step_input(s, 0);
    across_one(s, x, term_of(1));
    if (!bytes_are(step_text(s, "reduction"), "none") && rows_differ(x))
        step_couple(s, ACROSS_ROWS);
    s->outputs[0] = shape_of(step_input(s, 1));
    s->outputs[1] = shape_of(x);
}

static void quantize_dynamically(step *s) {
    if (rows_differ(step_input(s, 0))) step_couple(s, ONE_SCALE);
    if (step_input(s, 0)->caveat == NO_CAVEAT && !step_input(s, 0)->has_elements) step_excuse(s, 0);
    s->outputs[0] = shape_of(step_input(s, 0));
    s->outputs[1] = s->outputs[2] = value_of_rank(0);
}

/* How much they give depends on the values, and all rows' parts lie in one list. */
static void select_by_value(step *s) {
    for (size_t i = 0; i < s->node->n_input; i++)
        if (step_input(s, i)->spread == BY_ROW)
            step_couple(s, "makes one list out of all the rows");
    if (!step_is(s, "NonZero")) return;
    s->outputs[0] = value_of_rank(2);
    if (step_input(s, 0)->rank > 0) s->outputs[0].dims[0] = term_of(step_input(s, 0)->rank);
}

static void compress(step *s) {
    const value *x = step_input(s, 0);
    if (!step_attribute(s, "axis") || step_input(s, 1)->spread != SHARED) {
        select_by_value(s);
        return;
    }
    int axis = across_one(s, x, axis_attribute(s, "axis", 0));
    if (axis == UNKNOWN) return;
    s->outputs[0] = shape_of(x);
    s->outputs[0].dims[axis] = term_unknown();
}

const rule reduction_rules[] = {
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare QLinearReduceMean ReduceSumInteger",
     reduce},
    {"ArgMax ArgMin", arg_extreme},
    {"TopK", top_k},
    {"CumSum CumProd LogCumSumExp", accumulate},
    {"LpNormalization Normalizer", normalize_axis},
    {"ReverseSequence", reverse_sequence},
    {"Softmax LogSoftmax Hardmax QLinearSoftmax", softmax},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization SkipLayerNormalization "
     "SkipSimplifiedLayerNormalization BiasSoftmax",
     normalize_layer},
    {"MeanVarianceNormalization", normalize_mean_and_variance},
    {"BatchNormalization", normalize_batch},
    {"Det EyeLike Inverse Trilu", transform_matrices},
    {"DFT", fourier_transform},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", loss},
    {"DynamicQuantizeLinear", quantize_dynamically},
    {"NonZero Unique NonMaxSuppression IsAllFinite", select_by_value},
    {"Compress", compress},
    {0},
};
