/* Whole layers and estimators, which have an axis of their own for the batch. */
#include "graph/coupling/rules.h"

/* The output has the batch's axes, which come first, and others of unknown lengths. */
static value *keep_batch(step *s, int batch_axes, int rank) {
    const value *x = step_input(s, 0);
    if (x->rank < batch_axes || rank < batch_axes) return s->outputs;
    step_across(s, x, batch_axes, x->rank);
    s->outputs[0] = value_of_rank(rank);
    memcpy(s->outputs[0].dims, x->dims, (size_t)batch_axes * sizeof *x->dims);
    return s->outputs;
}

/* ONNX Runtime's own variants may have their channels last, or padded. */
static bool has_channels_second(const step *s) {
    return domain_is_standard(s->node->domain) && !step_int(s, "channels_last", 0);
}

static void convolve(step *s) {
    bool adds_input = step_is(s, "FusedConv") || step_is(s, "NhwcFusedConv") || step_is(s, "Conv");
    step_share_inputs(s, 1, adds_input ? 2 : step_is(s, "DeformConv") ? 1 : SIZE_MAX);
    const value *weights = step_input(s, step_is(s, "QLinearConv") ? 3 : 1);
    value *out = keep_batch(s, 1, step_input(s, 0)->rank);
    if (out->rank < 2 || weights->rank < 2 || !has_channels_second(s)) return;
    out->dims[1] = step_is(s, "ConvTranspose")
                       ? term_times(weights->dims[1], term_of(step_int(s, "group", 1)))
                       : weights->dims[0];
}

static void pool(step *s) {
    value *out = keep_batch(s, has_channels_second(s) ? 2 : 1, step_input(s, 0)->rank);
    for (int axis = 2; axis < out->rank; axis++)
        if (has_channels_second(s) && strstr(s->node->op_type, "Global"))
            out->dims[axis] = term_of(1);
    /* MaxPool's indices count from the start of the batch. */
    const value *x = step_input(s, 0);
    out[1] = out[0];
    if (x->spread != BY_ROW || out->rank == UNKNOWN) return;
    out[1].caveat = NUMBERED;
    term_divide(term_product(x->dims, x->rank), term_rows(), &out[1].stride);
}

static void unpool(step *s) {
    keep_batch(s, 2, step_input(s, 0)->rank);
    if (step_input(s, 0)->spread == BY_ROW && step_input(s, 1)->caveat != NUMBERED)
        step_couple(s, MOVES_ROWS);
    step_excuse(s, 1);
    step_excuse(s, 2);
}

/* Its other inputs, if they have rows, have them first too. */
static void each_sample(step *s) {
    keep_batch(s, 1, step_input(s, 0)->rank);
    for (size_t i = 1; i < s->node->n_input; i++)
        step_across(s, step_input(s, i), 1, MOST_AXES);
}

static void each_sample_in_shape(step *s) {
    each_sample(s);
    if (s->outputs[0].rank != UNKNOWN) s->outputs[0] = shape_of(step_input(s, 0));
}

static void normalize_instances(step *s) {
    step_share_inputs(s, 1, 2);
    step_across(s, step_input(s, 0), 2, MOST_AXES);
    s->outputs[0] = shape_of(step_input(s, 0));
}

static void spectrogram(step *s) {
    step_share_inputs(s, 1, SIZE_MAX);
    keep_batch(s, 1, 4);
}

static void fold_blocks(step *s) {
    const value *image_size = step_input(s, 1);
    step_share_inputs(s, 1, 2);
    if (image_size->has_elements) keep_batch(s, 1, 2 + image_size->count);
}

static void affine_grid(step *s) {
    const value *size = step_input(s, 1);
    if (size->has_elements) keep_batch(s, 1, size->count);
    step_excuse(s, 1);
}

/* What it keeps of earlier tokens is not followed. */
static void attend(step *s) {
    const value *query = step_input(s, 0);
    value *out = keep_batch(s, 1, query->rank == 4 ? 4 : 3);
    if (query->rank >= 3 && out->rank != UNKNOWN)
        memcpy(out->dims + 1, query->dims + 1, (size_t)(out->rank - 2) * sizeof *out->dims);
    for (size_t i = 1; i <= 2; i++)
        step_across(s, step_input(s, i), 1, MOST_AXES);
    /* A mask is broadcast from its last axis, so one of two axes goes by the query's tokens. */
    const value *mask = step_input(s, 3);
    if (domain_is_standard(s->node->domain))
        step_across(s, mask, mask->rank == 4 ? 1 : 0, MOST_AXES);
}

static void embed_tokens(step *s) {
    value *out = keep_batch(s, 1, 3);
    if (out->rank == UNKNOWN) return;
    out[1] = (value){.rank = 1, .dims = {out->dims[0]}};
    out[2] = out[0];
}

static void recur(step *s) {
    enum { LENGTHS = 4, FIRST_STATE, SECOND_STATE };
    const value *x = step_input(s, 0);
    int batch = step_int(s, "layout", 0) ? 0 : 1, time = 1 - batch;
    if (value_row_axis(x) == time) step_couple(s, "takes the rows for steps in time");
    if (x->rank != 3) return;
    step_across(s, x, 2, 2);
    step_share_inputs(s, 1, LENGTHS - 1);
    for (size_t i = FIRST_STATE; i <= SECOND_STATE; i++)
        if (step_input(s, i)->spread == BY_ROW && value_row_axis(step_input(s, i)) != batch)
            step_couple(s, ACROSS_ROWS);

    value *out = s->outputs, state = value_of_rank(3);
    state.dims[batch] = x->dims[batch];
    state.dims[time] = term_of(bytes_are(step_text(s, "direction"), "bidirectional") ? 2 : 1);
    if (step_attribute(s, "hidden_size")) state.dims[2] = term_of(step_int(s, "hidden_size", 0));
    out[0] = out[1] = out[2] = state;
    value_insert_axis(out, time, x->dims[time]);
}

static void quantize_and_recur(step *s) {
    for (size_t i = 0; i < s->node->n_input; i++)
        if (rows_differ(step_input(s, i))) step_couple(s, ONE_SCALE);
    recur(s);
}

/* It takes a matrix with a sample in each row, or a list that is one sample. */
static void estimate(step *s) {
    term samples = term_of(1);
    for (size_t i = 0; i < s->node->n_input; i++) {
        const value *x = step_input(s, i);
        step_across(s, x, x->rank > 1 ? 1 : 0, MOST_AXES);
        if (x->rank > 1) samples = step_meet(s, samples, x->dims[0]);
    }
    int64_t columns = step_int(s, "n_targets", step_int(s, "targets", 0));
    value *out = s->outputs;
    out[0] = out[1] =
        (value){.rank = 2, .dims = {samples, columns ? term_of(columns) : term_unknown()}};
    if (strstr(s->node->op_type, "Classifier") || step_is(s, "ZipMap")) out[0].rank = 1;
}

static void tokenize(step *s) {
    const value *x = step_input(s, 0);
    s->outputs[0] = s->outputs[1] = shape_of(x);
    value_insert_axis(s->outputs, x->rank, term_unknown());
    if (x->spread == BY_ROW && x->from_inputs) s->outputs[0].caveat = PADDED;
}

static void count_terms(step *s) {
    estimate(s);
    if (step_input(s, 0)->rank == 1) s->outputs[0] = value_of_rank(1);
    if (step_input(s, 0)->caveat == PADDED) step_excuse(s, 0);
}

const rule layer_rules[] = {
    {"Conv ConvInteger ConvTranspose DeformConv QLinearConv FusedConv NhwcConv NhwcFusedConv "
     "QLinearConvTranspose ConvTransposeWithDynamicPads",
     convolve},
    {"AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool MaxPool NhwcMaxPool "
     "QLinearAveragePool QLinearGlobalAveragePool",
     pool},
    {"MaxUnpool", unpool},
    {"DepthToSpace SpaceToDepth GridSample Crop ReorderInput ReorderOutput BiasSplitGelu "
     "Multinomial",
     each_sample},
    {"LRN GroupNormalization GroupNorm SkipGroupNorm RotaryEmbedding", each_sample_in_shape},
    {"InstanceNormalization", normalize_instances},
    {"STFT", spectrogram},
    {"Col2Im", fold_blocks},
    {"AffineGrid", affine_grid},
    {"Attention MultiHeadAttention GroupQueryAttention QAttention", attend},
    {"EmbedLayerNormalization QEmbedLayerNormalization", embed_tokens},
    {"RNN GRU LSTM", recur},
    {"DynamicQuantizeLSTM", quantize_and_recur},
    {"FeatureVectorizer LinearClassifier LinearRegressor SVMClassifier SVMRegressor TreeEnsemble "
     "TreeEnsembleClassifier TreeEnsembleRegressor ZipMap",
     estimate},
    {"StringSplit Tokenizer", tokenize},
    {"TfIdfVectorizer", count_terms},
    {0},
};
