/* The families whose outputs look like a task's and are not. They serve only tensors. */
#include "config/families.h"
#include "config/shapes.h"

/* For the body, the hand, Halpe's body and the whole body. Pascal VOC has 21 classes too, but its
 * models are not made for an upright 3:4 crop. */
static bool is_keypoint_count(int64_t planes) {
    return planes == 17 || planes == 21 || planes == 26 || planes == 133;
}

static match is_pose(const evidence *e) {
    const image_settings *s = e->settings;
    const tensor_spec *out = evidence_main_output(e);
    map_shape map;
    if (strcmp(evidence_config(e, "model_type"), "vitpose") == 0) return BY_METADATA;
    if (evidence_output(e, "heatmaps") ||
        (evidence_output(e, "simcc_x") && evidence_output(e, "simcc_y")))
        return BY_NAMES;
    return out && e->labels == 0 && s->width && 4 * s->width == 3 * s->height &&
                   shape_as_map(&out->shape, s->width, s->height, &map) &&
                   is_keypoint_count(map.planes) && !output_is_named(out, "logit mask seg")
               ? BY_SHAPES
               : NO_MATCH;
}

static bool has_map(const evidence *e, const char *name) {
    const tensor_spec *out = evidence_output(e, name);
    return out && out->shape.rank == 4;
}

static match is_sam(const evidence *e) {
    const char *type = evidence_config(e, "model_type");
    const tensor_spec *out = evidence_main_output(e);
    if (strcmp(type, "sam") == 0 || strncmp(type, "sam_", 4) == 0 || strncmp(type, "sam2", 4) == 0)
        return BY_METADATA;
    if (has_map(e, "image_embeddings") || evidence_output(e, "image_positional_embeddings") ||
        evidence_output(e, "high_res_feats_0"))
        return BY_NAMES;
    return out && e->settings->width == 1024 && e->settings->height == 1024 &&
                   shape_equal(&out->shape, &(shape){4, {1, 256, 64, 64}}, 1)
               ? BY_SHAPES
               : NO_MATCH;
}

static match is_maskformer(const evidence *e) {
    return evidence_output(e, "class_queries_logits") && evidence_output(e, "masks_queries_logits")
               ? BY_NAMES
               : NO_MATCH;
}

const family refused_families[] = {
    {"pose heatmaps", is_pose,
     .refusal = "it gives keypoint heatmaps for one person's crop, which a detector must supply"},
    {"SAM encoder", is_sam,
     .refusal = "its feature map is for SAM's decoder, which takes prompts, and its mean is no "
                "embedding"},
    {"MaskFormer", is_maskformer,
     .refusal = "it gives a mask and a class for each query, which inferd does not merge into "
                "segments"},
    {0},
};
