/* The tasks whose answer is one row of numbers: classes and embeddings. */
#include <math.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "base/ranking.h"
#include "config/shapes.h"
#include "server/tasks/vision/result.h"
#include "server/tasks/vision/scores.h"

/* So many logits would hardly all fall in 0..1 by chance. */
enum { USUAL_TOP = 5, MANY_CLASSES = 8 };

static activation choose_activation(activation given, score_row row) {
    if (given == ACTIVATION_AUTO) {
        bool independent = row.count == 1 || row.count >= MANY_CLASSES;
        if (independent ? scores_are_probabilities(row) : scores_are_distribution(row))
            return ACTIVATION_NONE;
        given = ACTIVATION_SOFTMAX;
    }
    return given == ACTIVATION_SOFTMAX && row.count == 1 ? ACTIVATION_SIGMOID : given;
}

bool make_classes(const sighting *s, result *out, error *err) {
    const tensor *t = s->outputs;
    score_row row = {t, 0, 1, tensor_count(t)};
    if (!shape_is_vector(&t->shape) || row.count == 0 ||
        (row.count == 1 && datatype_is_integer(t->type)))
        return result_fail_output(t, "not one score for each class", err);

    activation given = s->model->settings.image.activation;
    /* A quantised model's probabilities are in 255ths. */
    bool in_bytes = t->type == TYPE_UINT8 && given == ACTIVATION_AUTO;
    activation how = in_bytes ? ACTIVATION_NONE : choose_activation(given, row);
    double log_total = how == ACTIVATION_SOFTMAX ? scores_log_total(row) : 0;
    size_t count = MIN(s->options->top ? s->options->top : USUAL_TOP, row.count);
    size_t *best = xcalloc(count, sizeof *best);
    rank_highest(t, 0, row.count, best, count);

    buffer_puts(&out->data, "{\"classes\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_putc(&out->data, '{');
        result_put_class(&out->data, s->model, best[i]);
        buffer_puts(&out->data, ",\"score\":");
        double score = score_at(row, best[i]) / (in_bytes ? 255 : 1);
        result_put_float(&out->data, score_activate(score, how, log_total));
        buffer_puts(&out->data, "},");
    }
    json_close(&out->data, ']');
    buffer_putc(&out->data, '}');
    free(best);
    return true;
}

/* Each element of the embedding is the mean of a row; `step` leads from one row to the next. */
static bool find_features(const sighting *s, score_row *row, size_t *count, size_t *step) {
    const tensor *t = s->outputs;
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
    if (!shape_as_map(&t->shape, s->canvas.width, s->canvas.height, &map)) return false;
    *count = (size_t)map.planes;
    row->count = (size_t)(map.width * map.height);
    *(map.interleaved ? &row->stride : step) = map.interleaved ? *count : row->count;
    return true;
}

bool make_embedding(const sighting *s, result *out, error *err) {
    score_row row;
    size_t count, step;
    if (!find_features(s, &row, &count, &step))
        return result_fail_output(s->outputs, "which is no embedding", err);

    float *values = xcalloc(count, sizeof *values);
    double squares = 0;
    for (size_t i = 0; i < count; i++, row.first += step) {
        double total = 0;
        for (size_t n = 0; n < row.count; n++)
            total += score_at(row, n);
        values[i] = (float)(total / (double)row.count);
        squares += (double)values[i] * values[i];
    }
    for (size_t i = 0; s->options->normalize && squares > 0 && i < count; i++)
        values[i] = (float)(values[i] / sqrt(squares));

    buffer_puts(&out->data, "{\"embedding\":");
    json_put_data(&out->data,
                  &(tensor){TYPE_FP32, {1, {(int64_t)count}}, values, count * sizeof *values});
    buffer_putc(&out->data, '}');
    free(values);
    return true;
}
