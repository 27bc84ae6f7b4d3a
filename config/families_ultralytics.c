/* Ultralytics' detectors, which its metadata tells apart. Each also comes end-to-end. */
#include <stdlib.h>

#include "config/families.h"
#include "config/shapes.h"

#define THRESHOLDS "threshold=0.25 iou=0.7"

enum { MOST_KEYPOINTS = 10000, TURNED_ROW_WIDTH = 7, PROTOTYPES = 32 };

static match by_task(const evidence *e, const char *task) {
    return evidence_is_ultralytics(e, task) ? BY_METADATA : NO_MATCH;
}

static match is_rt_detr(const evidence *e) {
    bool samples_grids = operators_include(e->operators, "GridSample");
    if (evidence_is_ultralytics(e, "detect"))
        return strcmp(evidence_metadata(e, "head"), "RTDETRDecoder") == 0 ||
                       strcasestr(evidence_metadata(e, "description"), "rtdetr") ||
                       strcasestr(evidence_metadata(e, "description"), "rt-detr")
                   ? BY_METADATA
                   : NO_MATCH;
    const tensor_spec *spec = evidence_output(e, "output0");
    return samples_grids && spec && spec->shape.rank == 3 && e->outputs->count == 1 &&
                   spec->shape.dims[1] == 300
               ? BY_OPERATORS
               : NO_MATCH;
}

static match is_detect(const evidence *e) {
    return by_task(e, "detect");
}

static match is_segment(const evidence *e) {
    if (evidence_is_ultralytics(e, "segment")) return BY_METADATA;
    const tensor_spec *boxes = evidence_output(e, "output0"),
                      *masks = evidence_output(e, "output1");
    if (!boxes || !masks || boxes->shape.rank != 3 || masks->shape.rank != 4) return NO_MATCH;
    const int64_t *dims = boxes->shape.dims;
    return masks->shape.dims[1] == PROTOTYPES && dims[1] > 4 + PROTOTYPES &&
                   (dims[2] == DYNAMIC || evidence_fills_grid(e, dims[2], 1))
               ? BY_SHAPES
               : NO_MATCH;
}

static match is_pose(const evidence *e) {
    return by_task(e, "pose");
}

/* YOLOv5 with two classes has seven columns too, but three rows for each cell. */
static bool has_turned_rows(const evidence *e) {
    const tensor_spec *spec = evidence_main_output(e);
    if (!spec || spec->shape.rank != 3 || e->outputs->count != 1) return false;
    int64_t rows = spec->shape.dims[1];
    return spec->shape.dims[2] == TURNED_ROW_WIDTH && rows > 0 && rows <= MOST_FINAL_BOXES &&
           e->labels != TURNED_ROW_WIDTH - 4 && e->labels + 4 != (size_t)rows &&
           !evidence_fills_grid(e, rows, 1) && !evidence_fills_grid(e, rows, 3);
}

static match is_obb(const evidence *e) {
    if (evidence_is_ultralytics(e, "obb")) return BY_METADATA;
    return evidence_output(e, "output0") && has_turned_rows(e) ? BY_SHAPES : NO_MATCH;
}

static bool is_end_to_end(const evidence *e) {
    return strcmp(evidence_metadata(e, "end2end"), "True") == 0 ||
           strstr(evidence_metadata(e, "args"), "'nms': True");
}

/* YOLOv10's own exports do not say that they are end-to-end, so here the shape decides. */
static bool adapt_detect(const evidence *e, image_settings *s, recipe *r, error *err) {
    r->detector.classes = metadata_count_names(e->metadata);
    if (is_end_to_end(e)) family_suggest(s, "boxes=rows");
    return family_take_main_output(e, r, err);
}

static bool adapt_extra(const evidence *e, image_settings *s, recipe *r, box_extra extra,
                        error *err) {
    r->detector.extra = extra;
    if (!adapt_detect(e, s, r, err)) return false;
    family_suggest(s, "boxes=yolo");
    return true;
}

static bool adapt_segment(const evidence *e, image_settings *s, recipe *r, error *err) {
    return adapt_extra(e, s, r, EXTRA_MASK_WEIGHTS, err) &&
           (family_take_prototypes(e, r) ||
            error_set(err, ERR_INVALID, "it has no output of mask prototypes, [1,32,H,W]"));
}

static bool adapt_pose(const evidence *e, image_settings *s, recipe *r, error *err) {
    const char *text = evidence_metadata(e, "kpt_shape");
    char *rest;
    size_t points = strtoul(text + strspn(text, "[( "), &rest, 10),
           width = strtoul(rest + strspn(rest, ", "), NULL, 10);
    if (*text && (points < 1 || points > MOST_KEYPOINTS || width < 2 || width > 3))
        return error_set(err, ERR_INVALID, "its kpt_shape, '%.40s', is neither [K, 2] nor [K, 3]",
                         text);
    r->detector.points = points;
    r->detector.point_width = width;
    return adapt_extra(e, s, r, EXTRA_KEYPOINTS, err);
}

static bool adapt_obb(const evidence *e, image_settings *s, recipe *r, error *err) {
    r->detector.form = FORM_CENTRE_SIZE;
    if (has_turned_rows(e)) family_suggest(s, "boxes=rows");
    return adapt_extra(e, s, r, EXTRA_ANGLE, err);
}

/* Its older exports give a score for each class, and not the best with its class. */
static bool adapt_rt_detr(const evidence *e, image_settings *s, recipe *r, error *err) {
    r->detector.form = FORM_CENTRE_SIZE;
    r->detector.units = UNITS_FRACTIONS;
    r->detector.is_final = r->detector.may_score_each_class = true;
    r->detector.classes = metadata_count_names(e->metadata);
    if (!family_take_main_output(e, r, err)) return false;
    const shape *form = &e->outputs->items[r->output].shape;
    int64_t columns = form->rank == 3 ? form->dims[2] : DYNAMIC;
    if (columns != DYNAMIC) family_suggest(s, columns == 6 ? "boxes=rows" : "boxes=yolo");
    if (columns > 4 && r->detector.classes == 0) r->detector.classes = (size_t)columns - 4;
    return true;
}

const family ultralytics_families[] = {
    {"Ultralytics RT-DETR", is_rt_detr, TASK_DETECT,
     .feeding = "fit=stretch filter=linear width=640 height=640", .reading = "threshold=0.25",
     .adapt = adapt_rt_detr},
    {"Ultralytics detect", is_detect, TASK_DETECT, YOLO_LETTERBOX, THRESHOLDS,
     .adapt = adapt_detect},
    {"Ultralytics segment", is_segment, TASK_DETECT, YOLO_LETTERBOX, THRESHOLDS,
     .adapt = adapt_segment},
    {"Ultralytics pose", is_pose, TASK_DETECT, YOLO_LETTERBOX, THRESHOLDS, .adapt = adapt_pose},
    {"Ultralytics OBB", is_obb, TASK_DETECT, YOLO_LETTERBOX, THRESHOLDS, .adapt = adapt_obb},
    {0},
};
