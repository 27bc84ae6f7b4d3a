#include "server/tasks/vision/boxes.h"

#include <math.h>

#include "config/shapes.h"
#include "server/tasks/vision/scores.h"

/* Coordinates that all lie below this are fractions of the canvas, and not its pixels. */
#define MOST_FRACTION 2.0
/* Class indices above this are some other kind of number. */
#define MOST_CLASS 1e6

/* A row for each candidate. */
typedef struct table {
    const tensor *tensor;
    size_t rows, columns;
    bool transposed;
} table;

typedef struct reader {
    const sighting *sighting;
    double threshold;
    buffer *found;
    table boxes;
    bool by_centre;
} reader;

static table table_of(const tensor *t, bool transposed) {
    size_t last = t->shape.rank > 0 ? (size_t)t->shape.dims[t->shape.rank - 1] : 1;
    size_t other = last > 0 ? tensor_count(t) / last : 0;
    return (table){t, transposed ? last : other, transposed ? other : last, transposed};
}

static score_row cells(table t, size_t row, size_t column, size_t count) {
    return t.transposed ? (score_row){t.tensor, column * t.rows + row, t.rows, count}
                        : (score_row){t.tensor, row * t.columns + column, 1, count};
}

static double cell(table t, size_t row, size_t column) {
    return score_at(cells(t, row, column, 1), 0);
}

static void consider(const reader *r, size_t row, double class_index, double score) {
    if (!(score > r->threshold) || !(class_index >= 0 && class_index < MOST_CLASS)) return;
    detection d = {.score = score, .class_index = (size_t)class_index, .row = row};
    for (size_t i = 0; i < 4; i++) {
        double centre = cell(r->boxes, row, i % 2), side = cell(r->boxes, row, 2 + i % 2);
        d.box[i] = r->by_centre ? centre + (i < 2 ? -side : side) / 2 : cell(r->boxes, row, i);
        if (!isfinite(d.box[i])) return;
    }
    buffer_append(r->found, &d, sizeof d);
}

static bool read_joined(reader *r, box_layout layout, bool transposed, error *err) {
    const model_info *m = r->sighting->model;
    const tensor *t = r->sighting->outputs;
    size_t before = layout == BOXES_YOLO ? 4 : 5, labels = m->settings.labels.count;
    table all = r->boxes = table_of(t, transposed && layout != BOXES_ROWS);
    r->by_centre = layout != BOXES_ROWS;
    if (all.rows > 0 && all.columns <= before)
        return result_fail_output(t, "with too few columns for boxes and scores", err);

    /* Columns after the classes are keypoints or masks. */
    size_t classes = labels > 0 ? MIN(labels, all.columns - before) : all.columns - before;
    activation how =
        m->settings.image.activation == ACTIVATION_SIGMOID ? ACTIVATION_SIGMOID : ACTIVATION_NONE;
    for (size_t row = 0; row < all.rows; row++) {
        double score = layout == BOXES_YOLO ? 1 : score_activate(cell(all, row, 4), how, 0),
               best = cell(all, row, before);
        if (layout != BOXES_ROWS && score > r->threshold) {
            best = (double)scores_best(cells(all, row, before, classes));
            score *= score_activate(cell(all, row, before + (size_t)best), how, 0);
        }
        if (fabs(score - 0.5) > 0.52)
            return result_fail_output(t, "with scores outside 0..1 for this layout of boxes", err);
        consider(r, row, best, score);
    }
    return true;
}

/* Of a detector's many candidates, nearly all are nothing. */
static background_class guess_background(table scores) {
    size_t first = 0, last = 0;
    for (size_t row = 0; row < scores.rows; row++) {
        size_t best = scores_best(cells(scores, row, 0, scores.columns));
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
        score_row each = cells(scores, row, 0, scores.columns);
        positive += score_at(each, scores_best(each)) > 0;
    }
    return scores.columns > 1 && 2 * positive > scores.rows ? ACTIVATION_SOFTMAX
                                                            : ACTIVATION_SIGMOID;
}

static bool has_background(table scores, activation how, size_t labels) {
    if (how != ACTIVATION_NONE) return how == ACTIVATION_SOFTMAX;
    for (size_t row = 0; row < scores.rows; row++)
        if (!scores_are_distribution(cells(scores, row, 0, scores.columns)))
            return labels + 1 == scores.columns && labels > 0;
    return scores.columns > 1;
}

static void read_class_scores(const reader *r, table scores, box_layout layout) {
    const model_settings *settings = &r->sighting->model->settings;
    activation how =
        settings->image.activation ? settings->image.activation : guess_activation(scores);
    background_class background = settings->image.background;
    if (background == BACKGROUND_AUTO)
        background = !has_background(scores, how, settings->labels.count) ? BACKGROUND_NONE
                     : layout == BOXES_DETR                               ? BACKGROUND_LAST
                     : scores.rows > 100                                  ? guess_background(scores)
                                                                          : BACKGROUND_FIRST;

    size_t first = background == BACKGROUND_FIRST,
           count = scores.columns - (background != BACKGROUND_NONE);
    for (size_t row = 0; count > 0 && row < scores.rows; row++) {
        double log_total =
            how == ACTIVATION_SOFTMAX ? scores_log_total(cells(scores, row, 0, scores.columns)) : 0;
        size_t best = first + scores_best(cells(scores, row, first, count));
        consider(r, row, (double)best, score_activate(cell(scores, row, best), how, log_total));
    }
}

static bool read_paired(reader *r, box_layout layout, error *err) {
    const sighting *s = r->sighting;
    const tensor *scores = &s->outputs[0],
                 *classes = s->model->recipe.classes != NO_TENSOR ? &s->outputs[2] : NULL;
    r->boxes = table_of(&s->outputs[1], false);
    r->by_centre = layout == BOXES_DETR;
    size_t rows = r->boxes.rows, count = tensor_count(scores);
    if (rows == 0) return true;
    if (r->boxes.columns != 4)
        return result_fail_output(&s->outputs[1], "not four numbers for each box", err);

    if (count == rows && classes && tensor_count(classes) == rows) {
        for (size_t row = 0; row < rows; row++)
            consider(r, row, tensor_number(classes, row), tensor_number(scores, row));
        return true;
    }
    table by_class = count == rows ? (table){scores, rows, 1, false} : table_of(scores, false);
    if (by_class.rows != rows) by_class = table_of(scores, true);
    if (by_class.rows != rows || count == 0)
        return result_fail_output(scores, "not scores for each of its boxes", err);
    read_class_scores(r, by_class, layout);
    return true;
}

static void make_fractions(buffer *found, const pixel_format *canvas) {
    detection *all = (detection *)found->data;
    size_t count = found->size / sizeof *all;
    bool in_pixels = false;
    for (size_t i = 0; i < count; i++)
        in_pixels |= fmax(all[i].box[2], all[i].box[3]) > MOST_FRACTION;
    for (size_t i = 0; in_pixels && i < count; i++)
        for (size_t n = 0; n < 4; n++)
            all[i].box[n] /= n % 2 ? canvas->height : canvas->width;
}

bool boxes_read(const sighting *s, double threshold, buffer *out, bool *need_thinning, error *err) {
    const model_info *m = s->model;
    reader r = {.sighting = s, .threshold = threshold, .found = out};
    bool transposed = false, paired = m->recipe.boxes != NO_TENSOR;
    box_layout seen = shape_as_boxes(&s->outputs->shape, m->settings.labels.count, &transposed);
    box_layout layout = m->settings.image.boxes ? m->settings.image.boxes : seen;
    if (!paired && (layout == BOXES_AUTO || layout == BOXES_CORNERS || layout == BOXES_DETR))
        return result_fail_output(s->outputs, "which holds no boxes in a layout that inferd knows",
                                  err);
    if (!(paired ? read_paired(&r, layout, err) : read_joined(&r, layout, transposed, err)))
        return false;

    *need_thinning = layout != BOXES_DETR && layout != BOXES_ROWS && m->recipe.classes == NO_TENSOR;
    make_fractions(out, &s->canvas);
    return true;
}
