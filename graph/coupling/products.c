/* Matrix products, which work across the axis that they sum over. */
#include <ctype.h>

#include "graph/coupling/rules.h"

#define SUMS_ROWS "sums over the rows"

static void swap_axes(value *v, int a, int b) {
    term length = v->dims[a];
    v->dims[a] = v->dims[b];
    v->dims[b] = length;
}

static value operand(const step *s, size_t input, const char *transposed, const char *rotated) {
    value v = shape_of(step_input(s, input));
    for (int axis = 0; step_int(s, rotated, 0) && axis < v.rank - 2; axis++)
        swap_axes(&v, axis, axis + 1);
    if (step_int(s, transposed, 0) && v.rank >= 2) swap_axes(&v, v.rank - 2, v.rank - 1);
    return v;
}

static value multiply(step *s, const value *a, const value *b) {
    if (a->rank < 1 || b->rank < 1) return value_unknown();
    if (a->dims[a->rank - 1].growth != STEADY || b->dims[MAX(b->rank - 2, 0)].growth != STEADY)
        step_couple(s, SUMS_ROWS);
    value out = {0};
    step_broadcast(s, &out, a->dims, MAX(a->rank - 2, 0));
    step_broadcast(s, &out, b->dims, MAX(b->rank - 2, 0));
    if (a->rank > 1) value_append_axes(&out, &a->dims[a->rank - 2], 1);
    if (b->rank > 1) value_append_axes(&out, &b->dims[b->rank - 1], 1);
    return out;
}

static void matmul(step *s) {
    bool has_scales_between = step_is(s, "QLinearMatMul") || step_is(s, "QGemm");
    value a = operand(s, 0, "transA", "transBatchA");
    value b = operand(s, has_scales_between ? 3 : 1, "transB", "transBatchB");
    s->outputs[0] = multiply(s, &a, &b);
}

static void gemm(step *s) {
    matmul(s);
    const value *bias = step_input(s, step_is(s, "QGemm") ? 6 : 2);
    step_broadcast(s, s->outputs, bias->dims, bias->rank);
}

static void quantize_and_multiply(step *s) {
    if (rows_differ(step_input(s, 0))) step_couple(s, ONE_SCALE);
    matmul(s);
}

/* Its weights are packed, so their shape is in its attributes. */
static void multiply_by_blocks(step *s) {
    step_share_inputs(s, 1, SIZE_MAX);
    value weights = value_of_dims((int64_t[]){step_int(s, "K", 1), step_int(s, "N", 1)}, 2);
    s->outputs[0] = multiply(s, step_input(s, 0), &weights);
}

static void distances(step *s) {
    value b = shape_of(step_input(s, 1));
    if (b.rank != 2) return;
    swap_axes(&b, 0, 1);
    s->outputs[0] = multiply(s, step_input(s, 0), &b);
}

/* The axes that "..." stands for get the labels below MOST_AXES, counted from the last. */
typedef struct labels {
    term lengths[128];
    int uses[128];
    int unnamed; /* the most axes that a "..." has stood for */
} labels;

/* Takes one operand's labels off the equation. Yields their number, or UNKNOWN. */
static int take_labels(bytes *equation, int rank, int unnamed, int *out) {
    bytes part = {equation->data, 0};
    int named = 0, count = 0;
    for (; part.size < equation->size && !strchr(",-", part.data[part.size]); part.size++)
        named += isalpha((unsigned char)part.data[part.size]) != 0;
    *equation = bytes_after(*equation, MIN(part.size + 1, equation->size));
    if (rank != UNKNOWN) unnamed = rank - named;
    if (unnamed < 0 || named > MOST_AXES) return UNKNOWN;
    for (size_t i = 0; i < part.size; i++) {
        if (isalpha((unsigned char)part.data[i])) out[count++] = part.data[i] & 0x7f;
        while (part.data[i] == '.' && unnamed > 0)
            out[count++] = --unnamed;
    }
    return count;
}

static bool label_operands(step *s, bytes *equation, labels *l) {
    for (size_t i = 0; i < s->node->n_input; i++) {
        const value *v = step_input(s, i);
        int own[2 * MOST_AXES];
        if (take_labels(equation, v->rank, 0, own) != v->rank) return false;
        for (int axis = 0; axis < v->rank; axis++) {
            term *length = &l->lengths[own[axis]];
            *length = l->uses[own[axis]]++ ? step_meet(s, *length, v->dims[axis]) : v->dims[axis];
            if (own[axis] < MOST_AXES) l->unnamed = MAX(l->unnamed, own[axis] + 1);
        }
    }
    return true;
}

static void einsum(step *s) {
    bytes equation = step_text(s, "equation");
    labels l = {0};
    if (!label_operands(s, &equation, &l)) return;
    int kept[COUNT_OF(l.uses)], count = 0;
    if (bytes_start_with(equation, bytes_of(">"))) {
        count = take_labels(&equation, UNKNOWN, l.unnamed, kept);
    } else {
        for (int label = l.unnamed; label-- > 0;)
            kept[count++] = label;
        for (int label = 'A'; label <= 'z'; label++)
            if (l.uses[label] == 1) kept[count++] = label;
    }
    if (count == UNKNOWN) return;
    s->outputs[0] = (value){0};
    for (int i = 0; i < count; i++) {
        value_append_axes(s->outputs, &l.lengths[kept[i]], 1);
        l.uses[kept[i]] = 0;
    }
    for (size_t label = 0; label < COUNT_OF(l.uses); label++)
        if (l.uses[label] > 0 && l.lengths[label].growth != STEADY) step_couple(s, SUMS_ROWS);
}

const rule product_rules[] = {
    {"MatMul MatMulInteger QLinearMatMul FusedMatMul FusedMatMulActivation TransposeMatMul "
     "MatMulInteger16 MatMulIntegerToFloat",
     matmul},
    {"Gemm FusedGemm QGemm GemmFastGelu GemmFloat8", gemm},
    {"DynamicQuantizeMatMul", quantize_and_multiply},
    {"MatMulNBits MatMulBnb4", multiply_by_blocks},
    {"CDist", distances},
    {"Einsum", einsum},
    {0},
};
