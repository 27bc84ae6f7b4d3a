/* The other YOLOs. Most carry no metadata, and are known by how many rows they give for each cell
 * of the canvas. */
#include "config/families.h"
#include "config/shapes.h"

#define THRESHOLDS "threshold=0.25 iou=0.45"

enum { ANCHORS_PER_CELL = 3, BEFORE_CLASSES = 5, IMAGE_ROW_WIDTH = 7 };

/* Whether it gives so many rows for each cell, of a box, an objectness and classes. */
static bool has_rows_per_cell(const evidence *e, int64_t each) {
    const tensor_spec *spec = evidence_main_output(e);
    if (!spec || spec->shape.rank != 3 || spec->shape.dims[0] > 1) return false;
    int64_t columns = spec->shape.dims[2];
    return columns > BEFORE_CLASSES && (size_t)columns != e->labels + 4 &&
           evidence_fills_grid(e, spec->shape.dims[1], each);
}

static match is_yolov5(const evidence *e) {
    const tensor_spec *spec = evidence_main_output(e);
    if (!spec || (spec->shape.rank != 3 && !spec->any_rank)) return NO_MATCH;
    if (*evidence_metadata(e, "names") && *evidence_metadata(e, "stride") &&
        !*evidence_metadata(e, "task"))
        return BY_METADATA;
    return strcmp(spec->name, "output0") == 0 && has_rows_per_cell(e, ANCHORS_PER_CELL) ? BY_SHAPES
                                                                                        : NO_MATCH;
}

/* The first exports of YOLOv8 have the same metadata, so the layout is left to the shape. */
static bool adapt_yolov5(const evidence *e, image_settings *s, recipe *r, error *err) {
    r->detector.classes = metadata_count_names(e->metadata);
    if (!family_take_main_output(e, r, err)) return false;
    if (family_take_prototypes(e, r)) r->detector.extra = EXTRA_MASK_WEIGHTS;
    if (has_rows_per_cell(e, ANCHORS_PER_CELL)) family_suggest(s, "boxes=yolov5");
    return true;
}

static match is_yolov7(const evidence *e) {
    return has_rows_per_cell(e, ANCHORS_PER_CELL) ? BY_SHAPES : NO_MATCH;
}

static bool adapt_yolov7(const evidence *e, image_settings *s, recipe *r, error *err) {
    r->detector.has_only_objectness = true;
    return adapt_yolov5(e, s, r, err);
}

static bool ends_as_classifier(const evidence *e, const char *output) {
    static const char *const endings[] = {"Gemm",       "MatMul",  "Add",  "Softmax",
                                          "LogSoftmax", "Sigmoid", "Conv", "GlobalAveragePool",
                                          "ReduceMean"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (operators_end_in(e->operators, output, endings[i])) return true;
    return false;
}

/* A classifier of seven classes has the same shape. */
static match is_yolov7_end_to_end(const evidence *e) {
    const tensor_spec *spec = evidence_main_output(e);
    if (!spec || spec->shape.rank != 2 || spec->shape.dims[1] != IMAGE_ROW_WIDTH) return NO_MATCH;
    if (operators_include(e->operators, "NonMaxSuppression")) return BY_OPERATORS;
    bool has_its_names = strcmp(e->input->name, "images") == 0 &&
                         strcmp(spec->name, "output") == 0 && e->labels != IMAGE_ROW_WIDTH;
    return (spec->shape.dims[0] > 1 || has_its_names) && !ends_as_classifier(e, spec->name)
               ? BY_SHAPES
               : NO_MATCH;
}

static bool adapt_yolov7_end_to_end(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)s;
    r->detector.layout = BOXES_YOLOV7;
    r->detector.is_final = true;
    return family_take_main_output(e, r, err);
}

/* YOLOv6 and YOLOv8 give a row for each cell too, but subtract to get its box. */
static match is_yolox(const evidence *e) {
    if (e->outputs->count != 1 || !has_rows_per_cell(e, 1)) return NO_MATCH;
    if (operators_include(e->operators, "Exp")) return BY_OPERATORS;
    return operators_include(e->operators, "Sub") ? NO_MATCH : BY_SHAPES;
}

static bool adapt_yolox(const evidence *e, image_settings *s, recipe *r, error *err) {
    if (operators_include(e->operators, "Exp"))
        family_suggest(s, "boxes=yolov5");
    else
        r->detector.layout = BOXES_YOLOX;
    r->detector.units = UNITS_PIXELS;
    return family_take_main_output(e, r, err);
}

static match has_only_raw_heads(const evidence *e) {
    for (size_t i = 0; i < e->outputs->count; i++) {
        const shape *form = &e->outputs->items[i].shape;
        if (form->rank != 5 || form->dims[1] != ANCHORS_PER_CELL) return NO_MATCH;
    }
    return e->outputs->count > 1 ? BY_SHAPES : NO_MATCH;
}

const family yolo_families[] = {
    {"YOLOv5", is_yolov5, TASK_DETECT, YOLO_LETTERBOX, THRESHOLDS, .adapt = adapt_yolov5},
    {"YOLOv7", is_yolov7, TASK_DETECT, YOLO_LETTERBOX, "boxes=yolov5 " THRESHOLDS,
     .adapt = adapt_yolov7},
    {"YOLOv7 end-to-end", is_yolov7_end_to_end, TASK_DETECT, YOLO_LETTERBOX, "threshold=0.25",
     .adapt = adapt_yolov7_end_to_end},
    {"YOLOX", is_yolox, TASK_DETECT,
     .feeding = YOLO_LETTERBOX " anchor=corner rounding=down channels=BGR scale=1",
     .reading = "threshold=0.3 iou=0.45", .adapt = adapt_yolox},
    {"YOLO heads", has_only_raw_heads,
     .refusal = "its outputs are offsets from anchors whose sizes are not in the graph; export it "
                "again with its grid, which is --grid for YOLOv7"},
    {0},
};
