/* The tasks whose answer is one row of numbers: classes and embeddings. */
#include <math.h>

#include "base/json_write.h"
#include "base/ranking.h"
#include "config/shapes.h"
#include "server/inference/charged_buffer.h"
#include "server/inference/labels.h"
#include "server/inference/scores.h"
#include "server/tasks/vision/result.h"

/* A class takes this much JSON, and its label, each byte of which may become an escape. */
enum { USUAL_TOP = 5, CLASS_TEXT = 128 };

/* A row's scores as probabilities. */
typedef struct scoring {
    score_row row;
    activation how;
    double zero, unit, log_total;
} scoring;

/* Values in 0..1 are taken for probabilities, each of its own or not. But a linear layer's are
 * logits that fell there by chance, unless they even add up to 1. */
static activation choose_activation(const model_info *m, score_row row) {
    activation how = m->settings.image.activation;
    if (how == ACTIVATION_AUTO) {
        bool is_done = m->recipe.ends_in_linear_layer
                           ? row.count > 1 && scores_are_distribution(row)
                           : scores_are_probabilities(row);
        how = is_done ? ACTIVATION_NONE : ACTIVATION_SOFTMAX;
    }
    return how == ACTIVATION_SOFTMAX && row.count == 1 ? ACTIVATION_SIGMOID : how;
}

/* Probabilities that were quantised to INT8 start from -128, and each is off by up to a half. */
static bool adds_up_as_signed_bytes(score_row row) {
    double total = 0;
    for (size_t i = 0; i < row.count; i++)
        total += score_at(row, i) - INT8_MIN;
    return fabs(total - 256) <= 1 + (double)row.count / 2;
}

/* A quantised model's probabilities fill a byte's range, but its logits may have any scale. */
static bool read_scoring(const model_info *m, score_row row, scoring *out, error *err) {
    const image_settings *s = &m->settings.image;
    datatype type = row.tensor->type;
    bool is_told = s->activation == ACTIVATION_NONE ||
                   (s->activation != ACTIVATION_AUTO && image_is_set(s, "activation"));
    if ((type != TYPE_UINT8 && type != TYPE_INT8) || is_told) {
        activation how = choose_activation(m, row);
        *out = (scoring){row, how, 0, 1, how == ACTIVATION_SOFTMAX ? scores_log_total(row) : 0};
        return true;
    }
    *out = type == TYPE_INT8 ? (scoring){row, ACTIVATION_NONE, .zero = INT8_MIN, .unit = 256}
                             : (scoring){row, ACTIVATION_NONE, .unit = 255};
    return (s->activation == ACTIVATION_AUTO && !m->recipe.ends_in_linear_layer &&
            (type == TYPE_UINT8 || adds_up_as_signed_bytes(row))) ||
           error_set(err, ERR_INVALID,
                     "its scores are quantised to %s by a scale that inferd does not know; export "
                     "it with an output of floats, or set \"activation\": \"none\" under \"image\" "
                     "in its inferd.json to get them as they are",
                     datatype_name(type));
}

static double probability(const scoring *s, size_t index) {
    return score_activate((score_at(s->row, index) - s->zero) / s->unit, s->how, s->log_total);
}

static bool put_class(charged_buffer *out, const model_info *m, size_t index, double score,
                      error *err) {
    const line_list *labels = &m->settings.labels;
    size_t label = index < labels->count ? strlen(labels->items[index]) : 0;
    if (!charged_reserve(out, CLASS_TEXT + LONGEST_ESCAPE * label, err)) return false;
    buffer_puts(&out->data, out->data.size == 0 ? "{\"classes\":[{" : ",{");
    label_put_members(&out->data, labels, index);
    buffer_puts(&out->data, ",\"score\":");
    json_put_float(&out->data, (float)score);
    buffer_putc(&out->data, '}');
    return true;
}

static bool put_best(charged_buffer *out, const photo_run *run, const scoring *scores, size_t top,
                     error *err) {
    size_t count = MIN(top, scores->row.count);
    charged_buffer ranks = {.request = run->request};
    bool ok = charged_reserve(&ranks, count * sizeof(size_t), err);
    size_t *best = (size_t *)ranks.data.data;
    if (ok) rank_highest(run->outputs, 0, scores->row.count, best, count);
    for (size_t i = 0; ok && i < count; i++)
        ok = put_class(out, run->model, best[i], probability(scores, best[i]), err);
    charged_free(&ranks);
    return ok;
}

/* One score for two labels is the second's, and the first has the rest. */
static bool put_pair(charged_buffer *out, const model_info *m, double second, size_t top,
                     error *err) {
    double scores[] = {1 - second, second};
    bool best = second > 0.5;
    return put_class(out, m, best, scores[best], err) &&
           (top == 1 || put_class(out, m, !best, scores[!best], err));
}

bool make_classes(const photo_run *run, result *out, error *err) {
    const tensor *t = run->outputs;
    score_row row = {t, 0, 1, tensor_count(t)};
    if (!shape_is_vector(&t->shape) || row.count == 0 ||
        (row.count == 1 && datatype_is_integer(t->type)))
        return result_fail_output(t, "not one score for each class", err);

    scoring scores;
    if (!read_scoring(run->model, row, &scores, err)) return false;
    size_t top = run->options->top ? run->options->top : USUAL_TOP;
    charged_buffer reply = {.request = run->request};
    bool ok = row.count == 1 && run->model->settings.labels.count == 2
                  ? put_pair(&reply, run->model, probability(&scores, 0), top, err)
                  : put_best(&reply, run, &scores, top, err);
    if (ok) {
        buffer_puts(&reply.data, "]}");
        out->data = charged_take(&reply);
    }
    charged_free(&reply);
    return ok;
}

/* Each element of the embedding is the mean of a row; `step` leads from one row to the next. */
static bool find_features(const photo_run *run, score_row *row, size_t *count, size_t *step) {
    const tensor *t = run->outputs;
    map_shape map;
    *row = (score_row){t, 0, 1, 1};
    *count = tensor_count(t);
    *step = 1;
    if (shape_is_vector(&t->shape)) return true;
    /* A transformer's tokens, of which the first stands for the whole image. */
    if (t->shape.rank == 3 && t->shape.dims[0] == 1) {
        *count = (size_t)t->shape.dims[2];
        return t->shape.dims[1] > 0;
    }
    if (!shape_as_map(&t->shape, run->canvas.width, run->canvas.height, &map)) return false;
    *count = (size_t)map.planes;
    row->count = (size_t)(map.width * map.height);
    *(map.interleaved ? &row->stride : step) = map.interleaved ? *count : row->count;
    return true;
}

static void pool_features(score_row row, size_t count, size_t step, bool normalize, float *values) {
    double squares = 0;
    for (size_t i = 0; i < count; i++, row.first += step) {
        double total = 0;
        for (size_t n = 0; n < row.count; n++)
            total += score_at(row, n);
        values[i] = (float)(total / (double)row.count);
        squares += (double)values[i] * values[i];
    }
    for (size_t i = 0; normalize && squares > 0 && i < count; i++)
        values[i] = (float)(values[i] / sqrt(squares));
}

bool make_embedding(const photo_run *run, result *out, error *err) {
    static const char start[] = "{\"embedding\":";
    score_row row;
    size_t count, step;
    if (!find_features(run, &row, &count, &step))
        return result_fail_output(run->outputs, "which is no embedding", err);

    charged_buffer values = {.request = run->request}, reply = {.request = run->request};
    bool ok = charged_reserve(&values, count * sizeof(float), err) &&
              charged_reserve(&reply, sizeof start + json_floats_most(count), err);
    if (ok) {
        float *embedding = (float *)values.data.data;
        pool_features(row, count, step, run->options->normalize, embedding);
        buffer_puts(&reply.data, start);
        json_put_floats(&reply.data, embedding, count);
        buffer_putc(&reply.data, '}');
        out->data = charged_take(&reply);
    }
    charged_free(&values);
    charged_free(&reply);
    return ok;
}
