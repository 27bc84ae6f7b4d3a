#include "server/tasks/vision/boxes_levels.h"

#include <math.h>

#include "server/tasks/vision/table.h"

enum { POINT_WIDTH = 2, MOST_ANCHORS = 2 };

/* Its rows go through the cells row by row, with a row for each anchor of a cell. */
typedef struct level {
    const tensor *scores, *objectness;
    table boxes, points;
    size_t across, anchors;
    double stride;
} level;

static bool check_rows(const tensor *t, size_t rows, size_t columns, error *err) {
    return !t || tensor_count(t) == rows * columns ||
           result_fail_output(t, "which does not match the cells of its grid", err);
}

static bool find_level(const candidates *c, size_t index, level *out, error *err) {
    const pixel_format *canvas = &c->run->canvas;
    const tensor *points = candidates_output(c, PART_KEYPOINTS, index);
    *out = (level){.scores = candidates_output(c, PART_SCORES, index),
                   .objectness = candidates_output(c, PART_OBJECTNESS, index),
                   .boxes = table_of(candidates_output(c, PART_BOXES, index), false),
                   .points = points ? table_of(points, false) : (table){0},
                   .across = cells_along(canvas->width, index),
                   .stride = FIRST_STRIDE << index};
    size_t cells = out->across * cells_along(canvas->height, index);
    out->anchors = MIN(MAX(tensor_count(out->scores) / cells, 1), MOST_ANCHORS);
    size_t rows = cells * out->anchors;
    return check_rows(out->scores, rows, 1, err) && check_rows(out->objectness, rows, 1, err) &&
           check_rows(out->boxes.tensor, rows, 4, err) &&
           check_rows(out->boxes.tensor, rows, out->boxes.columns, err) &&
           check_rows(points, rows, out->points.columns, err);
}

/* YuNet gives the centre's offset and the size's logarithm, and SCRFD the distance to each edge. */
static void place(const level *l, box_layout layout, size_t row, candidate *one) {
    size_t cell = row / l->anchors, at[2] = {cell % l->across, cell / l->across};
    for (size_t axis = 0; axis < 2; axis++) {
        double first = table_cell(l->boxes, row, axis),
               second = table_cell(l->boxes, row, axis + 2);
        double low = layout == BOXES_YUNET ? first - exp(second) / 2 : -first;
        double high = layout == BOXES_YUNET ? first + exp(second) / 2 : second;
        one->origin[axis] = (double)at[axis] * l->stride;
        one->step[axis] = l->stride;
        one->box[axis] = one->origin[axis] + low * l->stride;
        one->box[axis + 2] = one->origin[axis] + high * l->stride;
    }
    one->extra = table_cells(l->points, row, 0, l->points.columns);
}

bool boxes_read_levels(candidates *c, box_layout layout, error *err) {
    size_t rows_before = 0;
    for (size_t i = 0; i < MOST_LEVELS && candidates_output(c, PART_BOXES, i); i++) {
        level l;
        if (!find_level(c, i, &l, err)) return false;
        if (l.points.tensor) c->point_width = POINT_WIDTH;
        for (size_t row = 0; row < l.boxes.rows; row++) {
            double score = tensor_number(l.scores, row);
            if (score < 0) return result_fail_output(l.scores, "with scores outside 0..1", err);
            if (l.objectness) score *= tensor_number(l.objectness, row);
            if (!(score > c->threshold)) continue;
            candidate one = {.score = score, .row = rows_before + row};
            place(&l, layout, row, &one);
            if (!candidates_add(c, &one, err)) return false;
        }
        rows_before += l.boxes.rows;
    }
    return true;
}
