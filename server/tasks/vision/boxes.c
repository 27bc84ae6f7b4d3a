#include "server/tasks/vision/boxes.h"

#include <math.h>

#include "config/shapes.h"
#include "server/tasks/vision/boxes_joined.h"
#include "server/tasks/vision/boxes_levels.h"
#include "server/tasks/vision/boxes_paired.h"
#include "server/tasks/vision/table.h"

/* Coordinates that all lie below the first are fractions of the canvas, and not its pixels. Below
 * the second, they may be offsets in a grid. */
#define MOST_FRACTION 2.0
#define MOST_OFFSET 10.0

enum { ROWS_SAMPLED = 300 };

static double largest_coordinate(const candidates *c) {
    double largest = 0;
    for (size_t i = 0; i < candidates_count(c); i++)
        largest = fmax(largest, fmax(candidates_all(c)[i].box[2], candidates_all(c)[i].box[3]));
    return largest;
}

static void make_pixels(candidates *c) {
    double sides[2] = {c->run->canvas.width, c->run->canvas.height};
    for (size_t i = 0; i < candidates_count(c); i++)
        for (size_t axis = 0; axis < 2; axis++) {
            candidate *one = &candidates_all(c)[i];
            one->box[axis] *= sides[axis];
            one->box[axis + 2] *= sides[axis];
            one->step[axis] *= sides[axis];
        }
}

static bool is_inside_out(const double box[4], double slack) {
    return box[2] < box[0] - slack || box[3] < box[1] - slack;
}

/* A centre and a size can pass for corners in a few rows, but not in all of a model's. */
static bool has_rows_inside_out(const tensor *t) {
    table all = table_of(t, false);
    for (size_t row = 0; row < MIN(all.rows, ROWS_SAMPLED); row++) {
        candidate one;
        candidate_set_box(&one, table_cells(all, row, 0, 4), FORM_OF_LAYOUT);
        if (is_inside_out(one.box, 0.05)) return true;
    }
    return false;
}

/* For boxes that are still as the model gave them. */
static bool check_guess(const candidates *c, box_layout layout, bool in_fractions, error *err) {
    const photo_run *run = c->run;
    const tensor *own = candidates_output(c, PART_BOXES, 0), *t = own ? own : run->outputs;
    bool has_corners =
        (layout == BOXES_ROWS || layout == BOXES_CORNERS) && c->detector->form == FORM_OF_LAYOUT;
    bool inside_out = in_fractions && has_corners && has_rows_inside_out(t);
    for (size_t i = 0; !run->model->recipe.family && i < candidates_count(c); i++)
        inside_out |= is_inside_out(candidates_all(c)[i].box, in_fractions ? 0.001 : 1);
    if (inside_out)
        return result_fail_output(t, "with boxes that end before they start in this layout", err);

    if (layout == BOXES_YOLOV5 && !run->model->recipe.family &&
        largest_coordinate(c) < MOST_OFFSET &&
        levels_with(table_of(t, false).rows, run->canvas.width, run->canvas.height) > 0)
        return result_fail_output(
            t, "with offsets in a grid, as for \"family\": \"YOLOX\", and not boxes", err);
    return true;
}

static bool ends_in_fractions(const tensor *t) {
    table all = table_of(t, false);
    for (size_t row = 0; all.columns > 0 && row < MIN(all.rows, ROWS_SAMPLED); row++) {
        double last = table_cell(all, row, all.columns - 1);
        if (last != floor(last)) return true;
    }
    return false;
}

static bool read_layout(candidates *c, box_layout layout, bool transposed, error *err) {
    if (layout == BOXES_YUNET || layout == BOXES_SCRFD) return boxes_read_levels(c, layout, err);
    if (candidates_output(c, PART_BOXES, 0)) return boxes_read_paired(c, layout, err);
    if (layout == BOXES_AUTO || layout == BOXES_CORNERS || layout == BOXES_DETR)
        return result_fail_output(c->run->outputs,
                                  "which holds no boxes in a layout that inferd knows", err);
    return boxes_read_joined(c, layout, transposed, err);
}

bool boxes_read(candidates *c, bool *need_thinning, error *err) {
    const model_settings *settings = &c->run->model->settings;
    const detector *d = c->detector;
    bool transposed = false;
    box_layout seen = shape_as_boxes(&c->run->outputs->shape,
                                     d->classes ? d->classes : settings->labels.count, &transposed);
    box_layout layout = settings->image.boxes ? settings->image.boxes
                        : d->layout           ? d->layout
                                              : seen;
    if (layout == BOXES_ROWS && d->may_score_each_class && d->classes == 2 &&
        ends_in_fractions(c->run->outputs))
        layout = BOXES_YOLO;
    *need_thinning = detector_needs_thinning(d, layout);
    if (!read_layout(c, layout, transposed, err)) return false;
    if (candidates_count(c) == 0) return true;

    bool in_fractions = d->units == UNITS_FRACTIONS ||
                        (d->units == UNITS_UNKNOWN && largest_coordinate(c) <= MOST_FRACTION);
    if (!image_is_set(&settings->image, "boxes") && !check_guess(c, layout, in_fractions, err))
        return false;
    if (in_fractions) make_pixels(c);
    candidates_sort(c);
    return true;
}
