#include "server/tasks/text/text_output.h"

#include <math.h>

#include "server/inference/scores.h"
#include "server/tasks/text/text_feed.h"

static bool is_either_or(const text_output *o) {
    return o->width == 1 && o->model->text.labels.count == 2;
}

static bool has_right_width(const text_output *o, text_task task) {
    size_t labels = o->model->text.labels.count;
    if (task == TEXT_RERANK) return o->width <= 2;
    return labels == 0 || labels == o->width || (task == TEXT_CLASSIFY && is_either_or(o));
}

bool text_output_open(const model_info *m, text_task task, const tensor *t, size_t tokens,
                      text_output *out, error *err) {
    const shape *s = &t->shape;
    bool by_token = task == TEXT_ENTITIES || m->text.pooling_count > 0;
    bool fits = by_token ? s->rank == 3 && (size_t)s->dims[1] == text_fed_length(&m->text, tokens)
                         : s->rank == 2 || (s->rank == 1 && task != TEXT_EMBED);
    *out = (text_output){.model = m,
                         .tensor = t,
                         .first = by_token ? text_fed_start(&m->text, tokens) : 0,
                         .rows = by_token ? tokens : 1,
                         .width = s->rank > 1 ? (size_t)s->dims[s->rank - 1] : 1};
    return (fits && s->dims[0] == 1 && out->width > 0 && has_right_width(out, task)) ||
           error_set(err, ERR_INVALID,
                     "for %zu token%s, model '%s' gave %s, which is not %s for %s; see 'inferd "
                     "inspect', and correct what it concluded in the model's inferd.json",
                     tokens, plural(tokens), m->name, shape_text(s).text,
                     task == TEXT_EMBED    ? "a vector"
                     : task == TEXT_RERANK ? "one score"
                                           : "a score of each label",
                     by_token ? "each" : "the text");
}

size_t text_output_result_width(const text_output *o, text_task task) {
    switch (task) {
        case TEXT_EMBED: return o->width * MAX(o->model->text.pooling_count, 1);
        case TEXT_CLASSIFY: return is_either_or(o) ? 2 : o->width;
        default: return task == TEXT_RERANK;
    }
}

/* In the tensor, or else in `scratch`. */
static const float *row_of(const text_output *o, size_t n, float *scratch) {
    size_t at = (o->first + n) * o->width;
    if (o->tensor->type == TYPE_FP32) return (const float *)o->tensor->data + at;
    for (size_t i = 0; i < o->width; i++)
        scratch[i] = (float)tensor_number(o->tensor, at + i);
    return scratch;
}

static bool check_finite(const text_output *o, const float *values, size_t count, error *err) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return error_set(err, ERR_INTERNAL, "model '%s' gave %s%s", o->model->name,
                             isnan(values[i]) ? "NaN" : "an infinite value",
                             o->tensor->type == TYPE_FP16 ? "; it may overflow in FP16" : "");
    return true;
}

static void add_rows(const text_output *o, text_pooling how, size_t from, float *scratch,
                     float *restrict out) {
    float total = 0;
    memset(out, 0, o->width * sizeof *out);
    for (size_t n = from; n < o->rows; n++) {
        const float *row = row_of(o, n, scratch);
        float weight = how == POOLING_WEIGHTED_MEAN ? (float)(n + 1) : 1;
        for (size_t i = 0; i < o->width; i++)
            out[i] += weight * row[i];
        total += weight;
    }
    if (how == POOLING_MEAN_SQRT_LEN) total = sqrtf(total);
    for (size_t i = 0; i < o->width; i++)
        out[i] /= total;
}

static void pool_rows(const text_output *o, text_pooling how, size_t from, float *scratch,
                      float *out) {
    if (how == POOLING_MEAN || how == POOLING_MEAN_SQRT_LEN || how == POOLING_WEIGHTED_MEAN) {
        add_rows(o, how, from, scratch, out);
        return;
    }
    memcpy(out, row_of(o, how == POOLING_LAST ? o->rows - 1 : from, scratch),
           o->width * sizeof *out);
    for (size_t n = from + 1; how == POOLING_MAX && n < o->rows; n++) {
        const float *row = row_of(o, n, scratch);
        for (size_t i = 0; i < o->width; i++)
            if (row[i] > out[i] || isnan(row[i])) out[i] = row[i];
    }
}

bool text_output_vector(const text_output *o, const text_order *order, size_t skipped,
                        float *scratch, float *out, error *err) {
    const text_recipe *rules = &o->model->text;
    size_t whole = text_output_result_width(o, TEXT_EMBED);
    size_t kept = text_order_kept_width(order, o->model, whole);
    const float *vector = scratch;
    if (rules->pooling_count == 0) vector = row_of(o, 0, scratch);
    for (size_t p = 0; p < rules->pooling_count; p++)
        pool_rows(o, rules->poolings[p], MIN(skipped, o->rows - 1), scratch + whole,
                  scratch + p * o->width);
    if (!check_finite(o, vector, whole, err)) return false;

    bool scales =
        order->normalize == SWITCH_AUTO ? rules->normalize : order->normalize == SWITCH_ON;
    bool scales_uncut =
        rules->scales_uncut && order->normalize == SWITCH_AUTO && !order->dimensions;
    double squares = 0;
    for (size_t i = 0; scales && i < (scales_uncut ? whole : kept); i++)
        squares += (double)vector[i] * vector[i];
    double scale = squares > 0 ? 1 / sqrt(squares) : 1;
    for (size_t i = 0; i < kept; i++)
        out[i] = (float)(vector[i] * scale);
    return true;
}

/* Its scores must be finite even as floats, which results are. */
static bool open_row(const text_output *o, size_t n, float *scratch, score_row *out, error *err) {
    *out = (score_row){o->tensor, (o->first + n) * o->width, 1, o->width};
    return check_finite(o, row_of(o, n, scratch), o->width, err);
}

/* Of two classes, the second is the relevant one. */
static double relevance(const text_output *o, score_row row, bool is_raw) {
    double last = score_at(row, row.count - 1);
    if (o->model->text.is_activated) return last;
    double logit = row.count == 2 ? last - score_at(row, 0) : last;
    return score_activate(logit, is_raw ? ACTIVATION_NONE : ACTIVATION_SIGMOID, 0);
}

static activation activation_for(const text_output *o, bool is_raw) {
    const text_recipe *rules = &o->model->text;
    if (is_raw || rules->is_activated || rules->scoring == SCORING_RAW) return ACTIVATION_NONE;
    return rules->scoring == SCORING_SOFTMAX && o->width > 1 ? ACTIVATION_SOFTMAX
                                                             : ACTIVATION_SIGMOID;
}

bool text_output_scores(const text_output *o, const text_order *order, float *scratch, float *out,
                        error *err) {
    score_row row;
    if (!open_row(o, 0, scratch, &row, err)) return false;
    if (order->task == TEXT_RERANK) {
        *out = (float)relevance(o, row, order->raw_scores);
        return check_finite(o, out, 1, err);
    }
    activation how = activation_for(o, order->raw_scores);
    if (is_either_or(o)) {
        /* One score for two labels is the second's, and the first has the rest. */
        out[1] = (float)score_activate(score_at(row, 0), how, 0);
        out[0] = how == ACTIVATION_NONE && !o->model->text.is_activated ? -out[1] : 1 - out[1];
        return true;
    }
    double log_total = how == ACTIVATION_SOFTMAX ? scores_log_total(row) : 0;
    for (size_t i = 0; i < row.count; i++)
        out[i] = (float)score_activate(score_at(row, i), how, log_total);
    return true;
}

bool text_output_tag(const text_output *o, size_t token_at, float *scratch, size_t *tag,
                     float *score, error *err) {
    score_row row;
    if (!open_row(o, token_at, scratch, &row, err)) return false;
    activation how = o->model->text.is_activated ? ACTIVATION_NONE : ACTIVATION_SOFTMAX;
    *tag = scores_best(row);
    *score = (float)score_activate(score_at(row, *tag), how, scores_log_total(row));
    return true;
}
