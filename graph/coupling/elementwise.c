/* Operators that work on each element by itself. On small tensors they are worked out, since that
 * is how exporters compute shapes. */
#include "graph/coupling/rules.h"

static void broadcast(step *s) {
    value out = {0};
    for (size_t i = 0; i < s->node->n_input; i++)
        step_broadcast(s, &out, step_input(s, i)->dims, step_input(s, i)->rank);
    for (size_t i = 0; i < s->node->n_output; i++)
        s->outputs[i] = out;
}

static term negated(term t) {
    return term_times(t, term_of(-1));
}

/* Whether it is at least 1, as the number of rows is. */
static bool is_positive(term t) {
    return t.factor > 0 && t.growth != IRREGULAR && (t.growth == PER_ROW || !t.unknowns[0]);
}

static bool is_below(term a, term b) {
    if (!term_is_known(a)) return false;
    if (term_is_known(b)) return a.factor < b.factor;
    return is_positive(b) && a.factor < 1;
}

static bool is_at_most(term a, term b) {
    if (terms_equal(a, b) || is_below(a, b)) return true;
    if (term_is_known(b)) return !term_is_known(a) && b.factor >= INT32_MAX;
    return term_is_known(a) && a.factor > INT64_MIN && is_below(term_of(a.factor - 1), b);
}

static term truth(bool is_true, bool is_false, term a, term b) {
    return is_true || is_false ? term_of(is_true) : term_blend(a, b);
}

static term compare(const step *s, term a, term b) {
    if (step_is(s, "Less")) return truth(is_below(a, b), is_at_most(b, a), a, b);
    if (step_is(s, "Greater")) return truth(is_below(b, a), is_at_most(a, b), a, b);
    if (step_is(s, "LessOrEqual")) return truth(is_at_most(a, b), is_below(b, a), a, b);
    if (step_is(s, "GreaterOrEqual")) return truth(is_at_most(b, a), is_below(a, b), a, b);
    if (step_is(s, "And"))
        return truth(term_is(a, 1) && term_is(b, 1), term_is(a, 0) || term_is(b, 0), a, b);
    if (step_is(s, "Or"))
        return truth(term_is(a, 1) || term_is(b, 1), term_is(a, 0) && term_is(b, 0), a, b);
    /* torch asks whether each length of an expand() is -1, which one that is computed never is. */
    bool is_length = term_is(b, -1) && a.factor > 0 && a.growth != IRREGULAR;
    return truth(terms_equal(a, b), is_length || is_below(a, b) || is_below(b, a), a, b);
}

static term calculate(const step *s, term a, term b) {
    if (step_is(s, "Add")) return term_plus(a, b);
    if (step_is(s, "Sub")) return term_plus(a, negated(b));
    if (step_is(s, "Mul")) return term_times(a, b);
    if (step_is(s, "Max")) return is_at_most(a, b) ? b : is_at_most(b, a) ? a : term_blend(a, b);
    if (step_is(s, "Min")) return is_at_most(a, b) ? a : is_at_most(b, a) ? b : term_blend(a, b);
    term quotient;
    bool is_exact = term_divide(a, b, &quotient);
    if (step_is(s, "Div")) return quotient;
    if (is_exact) return term_of(0);
    if (!term_is_known(a) || !term_is_known(b) || b.factor <= 0) return term_blend(a, b);
    int64_t rest = a.factor % b.factor;
    return term_of(rest < 0 && !step_int(s, "fmod", 0) ? rest + b.factor : rest);
}

static term convert(const step *s, term a, term unused) {
    (void)unused;
    if (step_is(s, "Neg")) return negated(a);
    if (step_is(s, "Abs")) return a.factor < 0 ? negated(a) : a;
    if (step_is(s, "Not")) return truth(term_is(a, 0), term_is(a, 1), a, a);
    if (step_is(s, "Cast")) return truth(is_positive(a), term_is(a, 0), a, a);
    return term_is_known(a) || a.growth == PER_ROW ? a : term_blend(a, a); /* it rounds */
}

/* Broadcasts, and gives the output elements if they can be matched with the inputs'. */
static bool broadcast_elements(step *s, size_t operands) {
    broadcast(s);
    value *out = s->outputs;
    bool ok = s->node->n_input == operands && value_make_elements(out);
    for (size_t i = 0; ok && i < operands; i++)
        ok = step_input(s, i)->count == 1 || step_input(s, i)->count == out->count;
    if (!ok) value_drop_elements(out);
    return ok;
}

static term operand(const step *s, size_t input, int i) {
    const value *v = step_input(s, input);
    return v->elements[v->count > 1 ? i : 0];
}

static void work_out(step *s, size_t operands, term (*operate)(const step *, term, term)) {
    if (!broadcast_elements(s, operands)) return;
    for (int i = 0; i < s->outputs->count; i++)
        s->outputs->elements[i] = operate(s, operand(s, 0, i), operand(s, 1, i));
}

/* torch picks from each row by its own index as x.flatten(0, 1)[arange(rows) * length + index]. If
 * a request can choose the index, it can reach into another's row. */
static void carry_numbering(step *s) {
    const value *a = step_input(s, 0), *b = step_input(s, 1);
    const value *numbered = a->caveat == NUMBERED ? a : b, *other = numbered == a ? b : a;
    if (numbered->caveat != NUMBERED || other->caveat == PADDED) return;
    if (step_is(s, "Sub") && other->caveat == NUMBERED && terms_equal(a->stride, b->stride)) {
        step_excuse(s, 0);
        step_excuse(s, 1);
        return;
    }
    value *out = s->outputs;
    out->caveat = NUMBERED;
    out->cause = numbered->cause;
    out->stride = term_rows();
    term by = other->count == 1 ? other->elements[0] : term_unknown();
    bool leaves_row = term_is(numbered->stride, 1)
                          ? !term_is(by, 0)
                          : by.factor < 0 || is_at_most(numbered->stride, by);
    if (step_is(s, "Mul") && other->count == 1) out->stride = term_times(numbered->stride, by);
    if (step_is(s, "Add") && other->caveat == NO_CAVEAT && !leaves_row && !value_is_free(other))
        out->stride = numbered->stride;
}

static void arithmetic(step *s) {
    work_out(s, 2, calculate);
    carry_numbering(s);
    s->outputs[0].is_place =
        step_is(s, "Mod") && !step_int(s, "fmod", 0) && !value_is_free(step_input(s, 1));
}

static void comparison(step *s) {
    work_out(s, 2, compare);
}

static void conversion(step *s) {
    work_out(s, 1, convert);
}

static void where(step *s) {
    if (!broadcast_elements(s, 3)) return;
    for (int i = 0; i < s->outputs->count; i++) {
        term choice = operand(s, 0, i), a = operand(s, 1, i), b = operand(s, 2, i);
        s->outputs->elements[i] = term_is(choice, 0) ? b
                                  : term_is(choice, 1) || terms_equal(a, b)
                                      ? a
                                      : term_blend(choice, term_blend(a, b));
    }
}

static void identity(step *s) {
    s->outputs[0] = *step_input(s, 0);
}

static void cast(step *s) {
    if (step_int(s, "to", 0) == ONNX_BOOL)
        conversion(s);
    else
        identity(s);
}

/* A list of scales goes along `axis`. One for each row keeps them apart. */
static void quantize(step *s) {
    const value *x = step_input(s, 0);
    s->outputs[0] = shape_of(x);
    for (size_t i = 1; i < s->node->n_input; i++) {
        const value *scale = step_input(s, i);
        int along = scale->rank == 1 ? step_axis(s, 1, x->rank) : value_row_axis(scale);
        if (scale->spread == BY_ROW && along != value_row_axis(x)) step_couple(s, PAIRS_ROWS);
    }
}

/* It drops stop words from the last axis. */
static void normalize_strings(step *s) {
    broadcast(s);
    value *out = s->outputs;
    if (!step_attribute(s, "stopwords") || out->rank < 1) return;
    if (value_row_axis(out) == out->rank - 1) step_couple(s, MOVES_ROWS);
    out->dims[out->rank - 1] = term_unknown();
}

const rule elementwise_rules[] = {
    {"Add Sub Mul Div Mod Max Min", arithmetic},
    {"Equal Less Greater LessOrEqual GreaterOrEqual And Or", comparison},
    {"Neg Abs Not Floor Ceil Round", conversion},
    {"Where", where},
    {"Identity CastLike Optional OptionalGetElement MemcpyFromHost MemcpyToHost", identity},
    {"Cast", cast},
    {"StringNormalizer", normalize_strings},
    {"QuantizeLinear DequantizeLinear", quantize},
    {"Acos Acosh Affine Asin Asinh Atan Atanh Bernoulli BitCast BitShift BitwiseAnd BitwiseNot "
     "BitwiseOr BitwiseXor Celu Clip Cos Cosh Dropout Elu Erf Exp Expm1 Gelu HardSigmoid HardSwish "
     "ImageScaler IsInf IsNaN LeakyRelu Log Log1p Mean Mish ParametricSoftplus Pow PRelu "
     "RandomNormalLike RandomUniformLike Reciprocal RegexFullMatch Relu Scale ScaledTanh Selu "
     "Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt StringConcat Sum Swish "
     "Tan Tanh ThresholdedRelu Xor "
     "Binarizer CategoryMapper Imputer LabelEncoder Scaler "
     "BiasAdd BiasDropout BiasGelu FastGelu MurmurHash3 QLinearAdd QLinearLeakyRelu QLinearMul "
     "QLinearSigmoid QLinearWhere QuickGelu",
     broadcast},
    {0},
};
