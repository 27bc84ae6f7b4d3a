#include "server/tasks/vision/boxes_joined.h"

#include <math.h>

#include "server/tasks/vision/table.h"

/* The logarithm of a size in strides. Past this it is a size in pixels. */
#define MOST_LOG_SIZE 10.0

enum { BOX = 4, IMAGE_ROW_WIDTH = 7 };

/* A row is a box, an objectness or a score if its layout has one, the scores of the classes or the
 * best class, and then any extra values. */
typedef struct reader {
    candidates *found;
    box_layout layout;
    table all;
    size_t before, classes, extra; /* how many columns each takes */
    activation activation;
    const tensor *class_list; /* if that is an output of its own */
    size_t levels;            /* of YOLOX's grid */
} reader;

static size_t count_extra(const candidates *c) {
    const detector *d = c->detector;
    if (d->extra == EXTRA_ANGLE) return 1;
    if (d->extra == EXTRA_KEYPOINTS) return d->points * d->point_width;
    const tensor *prototypes = candidates_output(c, PART_MASKS, 0);
    return d->extra == EXTRA_MASK_WEIGHTS && prototypes->shape.rank == 4
               ? (size_t)prototypes->shape.dims[1]
               : 0;
}

/* Where nothing says how many classes there are, columns past the labels are passed over. */
static bool share_out_columns(reader *r, error *err) {
    candidates *c = r->found;
    size_t labels = c->run->model->settings.labels.count, columns = r->all.columns;
    bool counts_points = c->detector->extra == EXTRA_KEYPOINTS && r->extra == 0;
    bool is_known = r->classes > 0 || r->class_list;
    if (!is_known && counts_points) r->classes = MAX(labels, 1);
    if (columns < r->before + MAX(r->classes, !is_known) + r->extra + counts_points)
        return result_fail_output(r->all.tensor, "with too few columns for boxes and scores", err);

    size_t spare = columns - r->before - r->classes - r->extra;
    if (counts_points) {
        r->extra = spare;
        c->point_width = spare % 3 == 0 ? 3 : 2;
        return spare % c->point_width == 0 ||
               result_fail_output(r->all.tensor, "whose last columns are no keypoints", err);
    }
    c->point_width = c->detector->point_width;
    bool is_of_family = c->run->model->recipe.family;
    if (!is_known) r->classes = labels > 0 && !is_of_family ? MIN(labels, spare) : spare;
    return !is_known || spare == 0 || !is_of_family ||
           result_fail_output(r->all.tensor, "with more columns than its classes account for", err);
}

static void leave_grid(const reader *r, candidate *one) {
    const pixel_format *canvas = &r->found->run->canvas;
    size_t cell = one->row, level = 0, across = cells_along(canvas->width, 0);
    while (level + 1 < r->levels && cell >= across * cells_along(canvas->height, level)) {
        cell -= across * cells_along(canvas->height, level);
        across = cells_along(canvas->width, ++level);
    }
    size_t place[2] = {cell % across, cell / across};
    double stride = FIRST_STRIDE << level;
    for (size_t axis = 0; axis < 2; axis++) {
        double centre = (table_cell(r->all, one->row, axis) + (double)place[axis]) * stride;
        double half = exp(table_cell(r->all, one->row, axis + 2)) * stride / 2;
        one->box[axis] = centre - half;
        one->box[axis + 2] = centre + half;
    }
}

static void place(const reader *r, candidate *one) {
    const detector *d = r->found->detector;
    score_row numbers = table_cells(r->all, one->row, 0, BOX);
    candidate_set_box(one, numbers, r->layout == BOXES_ROWS ? d->form : FORM_CENTRE_SIZE);
    one->extra = table_cells(r->all, one->row, r->before + r->classes, r->extra);
    if (d->extra == EXTRA_ANGLE) one->angle = score_at(one->extra, 0);
    if (r->layout == BOXES_YOLOX) leave_grid(r, one);
}

static bool is_no_score(double value) {
    return fabs(value - 0.5) > 0.52;
}

/* Of every row, since a model that is fed as YOLOX, but is none, may find nothing at all. */
static bool check_log_sizes(table all, error *err) {
    for (size_t row = 0; row < all.rows; row++)
        if (fmax(table_cell(all, row, 2), table_cell(all, row, 3)) > MOST_LOG_SIZE)
            return result_fail_output(all.tensor,
                                      "with sizes in pixels, as for \"boxes\": \"yolov5\", and not "
                                      "YOLOX's logarithms",
                                      err);
    return true;
}

/* Turned boxes end in an angle, which passes for a score in some rows, but seldom in all. */
static bool check_last_column(const reader *r, error *err) {
    if (r->layout != BOXES_YOLO || r->activation != ACTIVATION_NONE || r->extra > 0 ||
        r->all.columns > r->before + r->classes + 1)
        return true;
    for (size_t row = 0; row < r->all.rows; row++) {
        double last = table_cell(r->all, row, r->all.columns - 1);
        if (is_no_score(last) && fabs(last) <= M_PI)
            return result_fail_output(r->all.tensor,
                                      "whose last column has values outside 0..1, as the angles of "
                                      "\"family\": \"Ultralytics OBB\" do",
                                      err);
    }
    return true;
}

static bool read_row(const reader *r, size_t row, error *err) {
    candidates *c = r->found;
    double score = r->layout == BOXES_YOLO
                       ? 1
                       : score_activate(table_cell(r->all, row, BOX), r->activation, 0);
    size_t best = 0;
    if (r->layout != BOXES_ROWS && score > c->threshold &&
        !(r->classes == 1 && c->detector->has_only_objectness)) {
        score_row by_class = table_cells(r->all, row, r->before, r->classes);
        best = scores_best(by_class);
        score *= score_activate(score_at(by_class, best), r->activation, 0);
    } else if (r->layout == BOXES_YOLO) {
        return true;
    }
    /* Some exports fill their spare rows with -1. */
    if (is_no_score(score) && !(r->layout == BOXES_ROWS && score == -1))
        return result_fail_output(r->all.tensor,
                                  "with scores outside 0..1 for this layout of boxes", err);
    if (!(score > c->threshold)) return true;

    candidate one = {.score = score, .class_index = best, .row = row};
    if (r->layout == BOXES_ROWS) {
        double number =
            r->class_list ? tensor_number(r->class_list, row) : table_cell(r->all, row, r->before);
        if (!candidate_set_class(&one, r->all.tensor, number, err)) return false;
    }
    place(r, &one);
    return candidates_add(c, &one, err);
}

/* YOLOv7's rows of the image's index, corners, class and score. */
static bool read_image_rows(candidates *c, error *err) {
    table all = table_of(c->run->outputs, false);
    if (all.rows > 0 && all.columns != IMAGE_ROW_WIDTH)
        return result_fail_output(all.tensor, "not rows of seven numbers", err);
    for (size_t row = 0; row < all.rows; row++) {
        candidate one = {.score = table_cell(all, row, 6), .row = row};
        if (table_cell(all, row, 0) != 0)
            return result_fail_output(all.tensor, "whose rows do not start with the image's index",
                                      err);
        candidate_set_box(&one, table_cells(all, row, 1, BOX), FORM_OF_LAYOUT);
        if (!candidate_set_class(&one, all.tensor, table_cell(all, row, 5), err) ||
            (one.score > c->threshold && !candidates_add(c, &one, err)))
            return false;
    }
    return true;
}

static table orient(const reader *r, const tensor *t, bool transposed) {
    if (r->layout == BOXES_ROWS || r->layout == BOXES_YOLOX) return table_of(t, false);
    size_t width = r->before + r->classes + r->extra;
    bool rows_fit = table_of(t, false).columns == width;
    bool columns_fit = table_of(t, true).columns == width;
    return table_of(t, r->classes > 0 && rows_fit != columns_fit ? columns_fit : transposed);
}

bool boxes_read_joined(candidates *c, box_layout layout, bool transposed, error *err) {
    if (layout == BOXES_YOLOV7) return read_image_rows(c, err);
    const photo_run *run = c->run;
    bool has_logits = run->model->settings.image.activation == ACTIVATION_SIGMOID;
    reader r = {.found = c,
                .layout = layout,
                .before = BOX + (layout != BOXES_YOLO),
                .classes = c->detector->classes,
                .extra = count_extra(c),
                .activation = has_logits ? ACTIVATION_SIGMOID : ACTIVATION_NONE,
                .class_list = candidates_output(c, PART_CLASSES, 0)};
    if (layout == BOXES_ROWS) r.classes = !r.class_list;
    r.all = orient(&r, run->outputs, transposed);
    r.levels = levels_with(r.all.rows, run->canvas.width, run->canvas.height);
    if (r.all.rows == 0) return true;
    if (r.class_list && (layout != BOXES_ROWS || tensor_count(r.class_list) != r.all.rows))
        return result_fail_output(r.class_list, "not a class for each of its boxes", err);
    if (layout == BOXES_YOLOX && r.levels == 0)
        return result_fail_output(run->outputs, "not a row for each cell of YOLOX's grid", err);

    bool ok = share_out_columns(&r, err) && check_last_column(&r, err) &&
              (layout != BOXES_YOLOX || check_log_sizes(r.all, err));
    for (size_t row = 0; ok && row < r.all.rows; row++)
        ok = read_row(&r, row, err);
    return ok;
}
