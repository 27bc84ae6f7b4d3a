/* The families that classify, or would with their heads on. */
#include "config/families.h"

static match is_ultralytics(const evidence *e) {
    return evidence_is_ultralytics(e, "classify") ? BY_METADATA : NO_MATCH;
}

static bool adapt_ultralytics(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)e, (void)r, (void)err;
    family_suggest(s, s->width == s->height ? "fit=crop anchor=center_even" : "fit=stretch");
    return true;
}

/* Without its head it gives its features, and config.json may still be the classifier's. Some,
 * such as MobileNetV3, widen them first. */
static match is_timm_backbone(const evidence *e) {
    const tensor_spec *out = evidence_main_output(e);
    const json_t *given = json_object_get(e->config, "num_classes");
    int64_t classes = json_integer_value(given),
            features = json_integer_value(json_object_get(e->config, "num_features"));
    if (!out || out->shape.rank != 2 || !json_is_integer(given) || features <= 0) return NO_MATCH;
    int64_t width = out->shape.dims[1];
    bool gives_features = classes == 0 ? width >= features : width == features && width != classes;
    return gives_features && e->labels != (size_t)width ? BY_METADATA : NO_MATCH;
}

/* Its exports have no names of their own. Caffe's models end in a pool or a softmax, and
 * TensorFlow's take their channels last. */
static match is_torchvision(const evidence *e) {
    const image_settings *s = e->settings;
    const tensor_spec *out = evidence_main_output(e);
    return out && e->outputs->count == 1 && evidence_needs_normalization(e) &&
                   !image_origin(s, "fit") && s->layout == LAYOUT_NCHW && s->width == 224 &&
                   s->height == 224 && shape_equal(&out->shape, &(shape){2, {1, 1000}}, 1) &&
                   operators_include(e->operators, "Conv") &&
                   operators_end_in(e->operators, out->name, "Gemm")
               ? BY_SHAPES
               : NO_MATCH;
}

const family classifier_families[] = {
    {"Ultralytics classify", is_ultralytics, TASK_CLASSIFY, .adapt = adapt_ultralytics},
    {"timm backbone", is_timm_backbone, .task = TASK_EMBED},
    {"torchvision classifier", is_torchvision, TASK_CLASSIFY,
     .feeding = "fit=crop crop_fraction=0.875 anchor=center_even width=224 height=224 " IMAGENET},
    {0},
};
