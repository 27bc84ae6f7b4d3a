/* The detectors that give their boxes in one output, and scores or classes in others. None needs
 * its overlaps removed. */
#include "base/text.h"
#include "config/families.h"

static int64_t last_dim(const tensor_spec *spec) {
    return spec->shape.rank > 0 ? spec->shape.dims[spec->shape.rank - 1] : 0;
}

static bool may_end_in(const tensor_spec *spec, int64_t dim) {
    return last_dim(spec) == dim || last_dim(spec) == DYNAMIC;
}

static bool has_type(const evidence *e, const char *types) {
    return evidence_output(e, "logits") && evidence_output(e, "pred_boxes") &&
           words_include(types, bytes_of(evidence_config(e, "model_type")));
}

static match is_detr(const evidence *e) {
    return has_type(e, "detr yolos table-transformer") ? BY_METADATA : NO_MATCH;
}

static match is_deformable_detr(const evidence *e) {
    return has_type(e, "conditional_detr deformable_detr dab-detr deta lw_detr rf_detr")
               ? BY_METADATA
               : NO_MATCH;
}

static match is_hub_rt_detr(const evidence *e) {
    return has_type(e, "rt_detr rt_detr_v2 d_fine deimv2") ? BY_METADATA : NO_MATCH;
}

static bool take_queries(const evidence *e, recipe *r, const char *scores, const char *boxes,
                         error *err) {
    r->detector.units = UNITS_FRACTIONS;
    if (!family_take_part(e, r, PART_SCORES, 0, scores, err) ||
        !family_take_part(e, r, PART_BOXES, 0, boxes, err))
        return false;
    int64_t columns = last_dim(evidence_output(e, scores));
    r->detector.may_use_coco_ids = columns == COCO_IDS || columns == COCO_IDS + 1;
    return true;
}

/* A processor's file that leaves out a step must not have it put back by the row. */
static bool adapt_detr(const evidence *e, image_settings *s, recipe *r, error *err) {
    if (!e->has_processor) family_suggest(s, IMAGENET);
    if (!e->has_processor && !s->width && !s->height)
        family_suggest(s, "fit=keep short_side=800 long_side=1333");
    return take_queries(e, r, "logits", "pred_boxes", err);
}

static bool adapt_deformable_detr(const evidence *e, image_settings *s, recipe *r, error *err) {
    r->detector.reports_every_class = true;
    return adapt_detr(e, s, r, err);
}

static bool adapt_hub_rt_detr(const evidence *e, image_settings *s, recipe *r, error *err) {
    if (!e->has_processor) family_suggest(s, "fit=stretch width=640 height=640");
    r->detector.reports_every_class = true;
    return take_queries(e, r, "logits", "pred_boxes", err);
}

static bool has_rf_detr_outputs(const evidence *e) {
    const tensor_spec *boxes = evidence_output(e, "dets"), *scores = evidence_output(e, "labels");
    return boxes && scores && may_end_in(boxes, 4) && datatype_is_float(scores->type) &&
           scores->shape.rank == 3;
}

static match is_rf_detr(const evidence *e) {
    return has_rf_detr_outputs(e) && !evidence_output(e, "keypoints") ? BY_NAMES : NO_MATCH;
}

static match is_rf_detr_with_keypoints(const evidence *e) {
    return has_rf_detr_outputs(e) && evidence_output(e, "keypoints") ? BY_NAMES : NO_MATCH;
}

static bool adapt_rf_detr(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)s;
    detector *d = &r->detector;
    d->reports_every_class = d->has_spare_column = d->has_mask_logits = true;
    d->parts[PART_MASKS][0] = evidence_find_output(e, "masks");
    return take_queries(e, r, "labels", "dets", err);
}

static match is_original_rt_detr(const evidence *e) {
    size_t place;
    return spec_find(e->inputs, bytes_of("orig_target_sizes"), &place) &&
                   evidence_output(e, "labels") && evidence_output(e, "boxes") &&
                   evidence_output(e, "scores")
               ? BY_NAMES
               : NO_MATCH;
}

/* The size that it is told is the canvas's. */
static bool adapt_original_rt_detr(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)s;
    r->detector.units = UNITS_PIXELS;
    return family_take_part(e, r, PART_SCORES, 0, "scores", err) &&
           family_take_part(e, r, PART_BOXES, 0, "boxes", err) &&
           family_take_part(e, r, PART_CLASSES, 0, "labels", err);
}

/* TensorRT's tools use these names too, for boxes in pixels with x first and integer classes. */
static match is_tensorflow(const evidence *e) {
    const tensor_spec *classes = evidence_output(e, "detection_classes");
    return classes && evidence_output(e, "detection_boxes") &&
                   evidence_output(e, "detection_scores") &&
                   (e->settings->layout == LAYOUT_NHWC || datatype_is_float(classes->type))
               ? BY_NAMES
               : NO_MATCH;
}

/* For a graph that resizes the photo itself. */
static void feed_any_size(image_settings *s, const char *longest) {
    if (s->width || s->height) return;
    family_suggest(s, "multiple=1");
    family_suggest(s, longest);
}

static size_t find_output_named(const evidence *e, const char *words) {
    for (size_t i = 0; i < e->outputs->count; i++)
        if (e->outputs->items[i].type != TYPE_BYTES &&
            output_is_named(&e->outputs->items[i], words))
            return i;
    return NO_TENSOR;
}

/* For outputs that have lost their maker's names. The boxes, scores and classes are then found as
 * those of any detector are. */
static bool take_renamed_outputs(const evidence *e, detector *d) {
    d->parts[PART_ROWS_USED][0] = find_output_named(e, "num count");
    d->parts[PART_MASKS][0] = find_output_named(e, "mask");
    return true;
}

static bool adapt_tensorflow(const evidence *e, image_settings *s, recipe *r, error *err) {
    detector *d = &r->detector;
    feed_any_size(s, "long_side=4096");
    d->form = FORM_Y_FIRST;
    d->may_use_coco_ids = d->counts_from_one = true;
    if (!evidence_output(e, "detection_boxes")) return take_renamed_outputs(e, d);
    d->parts[PART_ROWS_USED][0] = evidence_find_output(e, "num_detections");
    d->parts[PART_MASKS][0] = evidence_find_output(e, "detection_masks");
    return family_take_part(e, r, PART_SCORES, 0, "detection_scores", err) &&
           family_take_part(e, r, PART_BOXES, 0, "detection_boxes", err) &&
           family_take_part(e, r, PART_CLASSES, 0, "detection_classes", err);
}

/* As TensorFlow 1's converter names them, and as TensorFlow 2's does. */
static const struct tflite_names {
    const char *boxes, *classes, *scores, *count;
} tflite_names[] = {
    {"TFLite_Detection_PostProcess", "TFLite_Detection_PostProcess:1",
     "TFLite_Detection_PostProcess:2", "TFLite_Detection_PostProcess:3"},
    {"StatefulPartitionedCall:3", "StatefulPartitionedCall:2", "StatefulPartitionedCall:1",
     "StatefulPartitionedCall:0"},
};

static bool has_rank(const evidence *e, const char *name, size_t rank) {
    return evidence_output(e, name) && evidence_output(e, name)->shape.rank == rank;
}

static const struct tflite_names *find_tflite_names(const evidence *e) {
    for (const struct tflite_names *n = tflite_names; n < tflite_names + COUNT_OF(tflite_names);
         n++)
        if (has_rank(e, n->boxes, 3) && has_rank(e, n->classes, 2) && has_rank(e, n->scores, 2) &&
            has_rank(e, n->count, 1))
            return n;
    return NULL;
}

static match is_tflite(const evidence *e) {
    return find_tflite_names(e) ? BY_NAMES : NO_MATCH;
}

static bool adapt_tflite(const evidence *e, image_settings *s, recipe *r, error *err) {
    const struct tflite_names *n = find_tflite_names(e);
    if (datatype_is_float(e->input->type) && !e->knows_normalization)
        family_suggest(s, "mean=0.5 std=0.5");
    r->detector.form = FORM_Y_FIRST;
    if (!n) return take_renamed_outputs(e, &r->detector);
    return family_take_part(e, r, PART_SCORES, 0, n->scores, err) &&
           family_take_part(e, r, PART_BOXES, 0, n->boxes, err) &&
           family_take_part(e, r, PART_CLASSES, 0, n->classes, err) &&
           family_take_part(e, r, PART_ROWS_USED, 0, n->count, err);
}

static match is_mmdeploy(const evidence *e) {
    const tensor_spec *rows = evidence_output(e, "dets"), *classes = evidence_output(e, "labels");
    return rows && classes && may_end_in(rows, 5) && datatype_is_integer(classes->type) ? BY_NAMES
                                                                                        : NO_MATCH;
}

/* It stretches the photo for a fixed input, and otherwise keeps MMDetection's usual sizes. */
static bool adapt_mmdeploy(const evidence *e, image_settings *s, recipe *r, error *err) {
    if (!s->width && !s->height)
        family_suggest(s, "fit=pad short_side=800 long_side=1333 multiple=32");
    if (!image_origin(s, "scale") && !image_origin(s, "mean") && !image_origin(s, "std"))
        family_suggest(s, IMAGENET);
    r->detector.units = UNITS_PIXELS;
    r->detector.parts[PART_MASKS][0] = evidence_find_output(e, "masks");
    return family_take_part(e, r, PART_SCORES, 0, "dets", err) &&
           family_take_part(e, r, PART_CLASSES, 0, "labels", err);
}

/* Its outputs have no batch axis, and the names that the user gave them. PART_COUNT for one that
 * is of no use, such as the keypoints' logits. */
static detector_part torchvision_part(const tensor_spec *spec, bool has_boxes) {
    if (spec->any_rank || spec->type == TYPE_BYTES) return PART_COUNT;
    switch (spec->shape.rank) {
        case 1: return datatype_is_float(spec->type) ? PART_SCORES : PART_CLASSES;
        case 2: return !has_boxes && may_end_in(spec, 4) ? PART_BOXES : PART_COUNT;
        case 3: return may_end_in(spec, 3) ? PART_KEYPOINTS : PART_COUNT;
        case 4: return spec->shape.dims[1] <= 1 ? PART_MASKS : PART_COUNT;
        default: return PART_COUNT;
    }
}

static bool find_torchvision_parts(const evidence *e, detector *d) {
    for (size_t i = 0; i < e->outputs->count; i++) {
        detector_part part =
            torchvision_part(&e->outputs->items[i], d->parts[PART_BOXES][0] != NO_TENSOR);
        if (part == PART_COUNT) continue;
        if (d->parts[part][0] != NO_TENSOR) return false;
        d->parts[part][0] = i;
    }
    return d->parts[PART_BOXES][0] != NO_TENSOR && d->parts[PART_SCORES][0] != NO_TENSOR &&
           d->parts[PART_CLASSES][0] != NO_TENSOR;
}

static match is_torchvision(const evidence *e) {
    detector trial;
    detector_init(&trial);
    return find_torchvision_parts(e, &trial) ? BY_SHAPES : NO_MATCH;
}

static bool adapt_torchvision(const evidence *e, image_settings *s, recipe *r, error *err) {
    detector *d = &r->detector;
    if (!find_torchvision_parts(e, d))
        return error_set(err, ERR_INVALID, "its outputs are not [N,4], integers [N], and [N]");
    /* It gives each mask at the size that it was fed, and itself looks at no more than 1333. */
    feed_any_size(s, d->parts[PART_MASKS][0] == NO_TENSOR ? "long_side=4096" : "long_side=1333");
    d->may_use_coco_ids = d->counts_from_one = true;
    r->output = d->parts[PART_SCORES][0];
    return true;
}

const family detector_families[] = {
    {"DETR", is_detr, TASK_DETECT, .reading = "boxes=detr activation=softmax background=last",
     .adapt = adapt_detr},
    {"Deformable DETR", is_deformable_detr, TASK_DETECT,
     .reading = "boxes=detr activation=sigmoid background=none", .adapt = adapt_deformable_detr},
    {"RT-DETR", is_hub_rt_detr, TASK_DETECT,
     .reading = "boxes=detr activation=sigmoid background=none", .adapt = adapt_hub_rt_detr},
    {"RT-DETR original", is_original_rt_detr, TASK_DETECT,
     .feeding = "fit=stretch width=640 height=640", .reading = "boxes=corners",
     .adapt = adapt_original_rt_detr},
    {"RF-DETR", is_rf_detr, TASK_DETECT, .feeding = "filter=linear " IMAGENET,
     .reading = "boxes=detr activation=sigmoid", .adapt = adapt_rf_detr},
    {"RF-DETR keypoints", is_rf_detr_with_keypoints,
     .refusal = "its scores and keypoints depend on how many points each class has, which is not "
                "in the graph; \"family\": \"RF-DETR\" gives its boxes alone"},
    {"TensorFlow detection", is_tensorflow, TASK_DETECT, .reading = "boxes=corners",
     .adapt = adapt_tensorflow},
    {"TFLite detection", is_tflite, TASK_DETECT, .reading = "boxes=corners", .adapt = adapt_tflite,
     .unsure = "mean std"},
    {"MMDeploy", is_mmdeploy, TASK_DETECT, .feeding = "filter=linear",
     .reading = "boxes=rows threshold=0.3", .adapt = adapt_mmdeploy,
     .unsure = "fit channels mean std"},
    {"torchvision detection", is_torchvision, TASK_DETECT, .reading = "boxes=corners",
     .adapt = adapt_torchvision},
    {0},
};
