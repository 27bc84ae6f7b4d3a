#include "server/tasks/vision/boxes_paired.h"

#include <math.h>

#include "server/tasks/vision/table.h"

enum { POINT_WIDTH = 3 };

typedef struct reader {
    candidates *found;
    table boxes;
    box_form form;
    table points; /* with no columns if it has none */
} reader;

static bool add(const reader *r, candidate one, error *err) {
    candidate_set_box(&one, table_cells(r->boxes, one.row, 0, 4), r->form);
    one.extra = table_cells(r->points, one.row, 0, r->points.columns);
    return candidates_add(r->found, &one, err);
}

/* Of a detector's many candidates, nearly all are nothing. */
static background_class guess_background(table scores) {
    size_t first = 0, last = 0;
    for (size_t row = 0; row < scores.rows; row++) {
        size_t best = scores_best(table_cells(scores, row, 0, scores.columns));
        first += best == 0;
        last += best == scores.columns - 1;
    }
    return last > first ? BACKGROUND_LAST : BACKGROUND_FIRST;
}

/* With softmax, some class of every row scores high; with sigmoids, most rows score low in all. */
static activation guess_activation(table scores) {
    size_t positive = 0;
    if (scores_are_probabilities((score_row){scores.tensor, 0, 1, scores.rows * scores.columns}))
        return ACTIVATION_NONE;
    for (size_t row = 0; row < scores.rows; row++) {
        score_row each = table_cells(scores, row, 0, scores.columns);
        positive += score_at(each, scores_best(each)) > 0;
    }
    return scores.columns > 1 && 2 * positive > scores.rows ? ACTIVATION_SOFTMAX
                                                            : ACTIVATION_SIGMOID;
}

static bool has_background(table scores, activation how, size_t labels) {
    if (how != ACTIVATION_NONE) return how == ACTIVATION_SOFTMAX;
    for (size_t row = 0; row < scores.rows; row++)
        if (!scores_are_distribution(table_cells(scores, row, 0, scores.columns)))
            return labels + 1 == scores.columns && labels > 0;
    return scores.columns > 1;
}

static background_class find_background(const candidates *c, table scores, activation how,
                                        box_layout layout) {
    const model_settings *settings = &c->run->model->settings;
    if (settings->image.background != BACKGROUND_AUTO) return settings->image.background;
    if (c->detector->has_spare_column)
        return scores.columns == COCO_IDS ? BACKGROUND_NONE : BACKGROUND_LAST;
    if (!has_background(scores, how, settings->labels.count)) return BACKGROUND_NONE;
    if (layout == BOXES_DETR) return BACKGROUND_LAST;
    return scores.rows > 100 ? guess_background(scores) : BACKGROUND_FIRST;
}

static bool read_class_scores(const reader *r, table scores, box_layout layout, error *err) {
    const candidates *c = r->found;
    activation how = c->run->model->settings.image.activation;
    if (how == ACTIVATION_AUTO) how = guess_activation(scores);
    background_class background = find_background(c, scores, how, layout);

    size_t first = background == BACKGROUND_FIRST,
           count = scores.columns - (background != BACKGROUND_NONE);
    for (size_t row = 0; count > 0 && row < scores.rows; row++) {
        score_row all = table_cells(scores, row, 0, scores.columns);
        double log_total = how == ACTIVATION_SOFTMAX ? scores_log_total(all) : 0;
        size_t best = first + scores_best(table_cells(scores, row, first, count));
        if (!(score_activate(score_at(all, best), how, log_total) > c->threshold)) continue;

        bool every = c->detector->reports_every_class;
        for (size_t i = every ? first : best; i < (every ? first + count : best + 1); i++) {
            double score = score_activate(score_at(all, i), how, log_total);
            if (score > c->threshold &&
                !add(r, (candidate){.score = score, .class_index = i, .row = row}, err))
                return false;
        }
    }
    return true;
}

static bool read_listed(const reader *r, const tensor *scores, const tensor *classes, error *err) {
    const candidates *c = r->found;
    const tensor *used = candidates_output(c, PART_ROWS_USED, 0);
    double rows = (double)r->boxes.rows;
    if (used && tensor_count(used) > 0) rows = fmin(rows, tensor_number(used, 0));
    bool has_logits = c->run->model->settings.image.activation == ACTIVATION_SIGMOID;

    for (size_t row = 0; (double)row < rows; row++) {
        candidate one = {.score = tensor_number(scores, row), .row = row};
        if (has_logits) one.score = score_activate(one.score, ACTIVATION_SIGMOID, 0);
        /* A class below 0 marks a spare row. */
        double number = tensor_number(classes, row);
        if (one.score > c->threshold && number >= 0 &&
            !(candidate_set_class(&one, classes, number, err) && add(r, one, err)))
            return false;
    }
    return true;
}

static bool find_points(reader *r, error *err) {
    const tensor *t = candidates_output(r->found, PART_KEYPOINTS, 0);
    if (!t) return true;
    r->points = (table){t, r->boxes.rows, tensor_count(t) / r->boxes.rows, false};
    r->found->point_width = POINT_WIDTH;
    return (t->shape.rank == 3 && (size_t)t->shape.dims[0] == r->boxes.rows &&
            t->shape.dims[2] == POINT_WIDTH) ||
           result_fail_output(t, "not keypoints for each of its boxes", err);
}

bool boxes_read_paired(candidates *c, box_layout layout, error *err) {
    const tensor *scores = candidates_output(c, PART_SCORES, 0),
                 *classes = candidates_output(c, PART_CLASSES, 0);
    reader r = {.found = c,
                .boxes = table_of(candidates_output(c, PART_BOXES, 0), false),
                .form = layout == BOXES_DETR ? FORM_CENTRE_SIZE : c->detector->form};
    size_t rows = r.boxes.rows, count = tensor_count(scores);
    if (rows == 0) return true;
    if (r.boxes.columns != 4)
        return result_fail_output(r.boxes.tensor, "not four numbers for each box", err);
    if (!find_points(&r, err)) return false;

    if (count == rows && classes && tensor_count(classes) == rows)
        return read_listed(&r, scores, classes, err);
    table by_class = count == rows ? (table){scores, rows, 1, false} : table_of(scores, false);
    if (by_class.rows != rows) by_class = table_of(scores, true);
    if (by_class.rows != rows || count == 0)
        return result_fail_output(scores, "not scores for each of its boxes", err);
    return read_class_scores(&r, by_class, layout, err);
}
