/* The families that classify. */
#include "config/families.h"

static match is_ultralytics(const evidence *e) {
    return evidence_is_ultralytics(e, "classify") ? BY_METADATA : NO_MATCH;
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
    {"Ultralytics classify", is_ultralytics, TASK_CLASSIFY,
     .feeding = "fit=crop anchor=center_even"},
    {"torchvision classifier", is_torchvision, TASK_CLASSIFY,
     .feeding = "fit=crop crop_fraction=0.875 anchor=center_even width=224 height=224 " IMAGENET},
    {0},
};
