/* The detectors that give each candidate's box and scores side by side, in one output. */
#include "config/families.h"

#define LETTERBOX "fit=letterbox pad=114 filter=linear width=640 height=640"

static match is_ultralytics(const evidence *e) {
    bool is_one = evidence_is_ultralytics(e, "detect") || evidence_is_ultralytics(e, "segment") ||
                  evidence_is_ultralytics(e, "pose") || evidence_is_ultralytics(e, "obb");
    return is_one ? BY_METADATA : NO_MATCH;
}

static bool adapt_ultralytics(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)r, (void)err;
    if (strcmp(evidence_metadata(e, "end2end"), "True") == 0 ||
        strstr(evidence_metadata(e, "args"), "'nms': True"))
        family_suggest(s, "boxes=rows");
    return true;
}

static match is_yolov5(const evidence *e) {
    return *evidence_metadata(e, "names") && *evidence_metadata(e, "stride") &&
                   !*evidence_metadata(e, "task")
               ? BY_METADATA
               : NO_MATCH;
}

const family yolo_families[] = {
    {"Ultralytics detect", is_ultralytics, TASK_DETECT, LETTERBOX, .adapt = adapt_ultralytics},
    {"YOLOv5", is_yolov5, TASK_DETECT, .feeding = LETTERBOX},
    {0},
};
