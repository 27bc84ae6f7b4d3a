/* The families that give each pixel a class. */
#include "config/families.h"
#include "config/hub_json.h"
#include "config/shapes.h"

enum { VOC_CLASSES = 21 };

static match is_ultralytics(const evidence *e) {
    return evidence_is_ultralytics(e, "semantic") ? BY_METADATA : NO_MATCH;
}

static bool adapt_ultralytics(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)e, (void)s, (void)err;
    r->samples_corners = true;
    return true;
}

/* With fewer classes it is a background remover, which goes by its output as others do. */
static match is_transformers(const evidence *e) {
    return strstr(hub_architecture(e->config), "ForSemanticSegmentation") && e->has_processor &&
                   evidence_output(e, "logits") && e->labels > 2
               ? BY_METADATA
               : NO_MATCH;
}

/* Anyone may call an output "out". */
static match is_torchvision(const evidence *e) {
    const tensor_spec *out = evidence_output(e, "out");
    if (!out || out->shape.rank != 4 || e->settings->layout != LAYOUT_NCHW) return NO_MATCH;
    if (evidence_output(e, "aux")) return BY_NAMES;
    return out->shape.dims[1] == VOC_CLASSES && evidence_needs_normalization(e) ? BY_SHAPES
                                                                                : NO_MATCH;
}

static bool adapt_torchvision(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)err;
    r->output = evidence_find_output(e, "out");
    if (evidence_needs_normalization(e)) family_suggest(s, IMAGENET);
    if (!s->width && !s->height && !s->long_side) family_suggest(s, "short_side=520");
    return true;
}

const family segmenter_families[] = {
    {"Ultralytics semantic", is_ultralytics, TASK_SEGMENT, YOLO_LETTERBOX,
     .adapt = adapt_ultralytics},
    {"transformers segmenter", is_transformers, .task = TASK_SEGMENT},
    {"torchvision segmenter", is_torchvision, TASK_SEGMENT, .reading = "activation=softmax",
     .adapt = adapt_torchvision},
    {0},
};
