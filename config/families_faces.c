/* The face detectors that give each level of their grid in outputs of its own. */
#include <stdio.h>

#include "config/families.h"

enum { YUNET_LEVELS = 3, SCRFD_POINT_COLUMNS = 10 };

static match is_yunet(const evidence *e) {
    return evidence_output(e, "cls_8") && evidence_output(e, "obj_16") &&
                   evidence_output(e, "bbox_32")
               ? BY_NAMES
               : NO_MATCH;
}

static bool take_levels(const evidence *e, recipe *r, detector_part part, const char *prefix,
                        error *err) {
    for (size_t level = 0; level < YUNET_LEVELS; level++) {
        char name[16];
        snprintf(name, sizeof name, "%s_%d", prefix, FIRST_STRIDE << level);
        if (!family_take_part(e, r, part, level, name, err)) return false;
    }
    return true;
}

static bool adapt_yunet(const evidence *e, image_settings *s, recipe *r, error *err) {
    if (!s->width || !s->height) family_suggest(s, "multiple=32 long_side=4096");
    r->detector.layout = BOXES_YUNET;
    r->detector.units = UNITS_PIXELS;
    return take_levels(e, r, PART_SCORES, "cls", err) &&
           take_levels(e, r, PART_OBJECTNESS, "obj", err) &&
           take_levels(e, r, PART_BOXES, "bbox", err) &&
           (!evidence_output(e, "kps_8") || take_levels(e, r, PART_KEYPOINTS, "kps", err));
}

/* Its outputs are known by their order: each level's scores, then boxes, then perhaps points. */
static const struct {
    detector_part part;
    int64_t columns;
} scrfd_order[] = {{PART_SCORES, 1}, {PART_BOXES, 4}, {PART_KEYPOINTS, SCRFD_POINT_COLUMNS}};

/* 0 if they are not SCRFD's. */
static size_t scrfd_levels(const spec_list *outputs) {
    size_t count = outputs->count;
    size_t levels = count == 6 || count == 9 ? 3 : count == 10 || count == 15 ? 5 : 0;
    for (size_t i = 0; levels > 0 && i < count; i++) {
        const tensor_spec *spec = &outputs->items[i];
        size_t rank = spec->shape.rank;
        if (rank < 2 || rank > 3 || !datatype_is_float(spec->type) ||
            spec->shape.dims[rank - 1] != scrfd_order[i / levels].columns)
            return 0;
    }
    return levels;
}

static match is_scrfd(const evidence *e) {
    return scrfd_levels(e->outputs) > 0 ? BY_SHAPES : NO_MATCH;
}

static bool adapt_scrfd(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)s;
    size_t levels = scrfd_levels(e->outputs);
    if (levels == 0)
        return error_set(
            err, ERR_INVALID,
            "its outputs are not three or five each of [n,1], [n,4] and perhaps [n,10]");
    for (size_t i = 0; i < e->outputs->count; i++)
        r->detector.parts[scrfd_order[i / levels].part][i % levels] = i;
    r->detector.layout = BOXES_SCRFD;
    r->detector.units = UNITS_PIXELS;
    r->output = 0;
    return true;
}

const family face_families[] = {
    {"YuNet", is_yunet, TASK_DETECT, .feeding = "fit=pad filter=linear channels=BGR scale=1",
     .reading = "threshold=0.5 iou=0.3", .adapt = adapt_yunet},
    {"SCRFD", is_scrfd, TASK_DETECT,
     .feeding = "fit=letterbox anchor=corner rounding=down filter=linear width=640 height=640 "
                "scale=1 mean=127.5 std=128",
     .reading = "threshold=0.5 iou=0.4", .adapt = adapt_scrfd},
    {0},
};
