/* The families that estimate depth. Their one plane has the shape of a mask, so it takes a name or
 * the last operators to tell them from a background remover. */
#include "config/families.h"
#include "config/hub_json.h"
#include "config/shapes.h"
#include "config/side_outputs.h"

#define MASK_WORDS "mask alpha matte pha logit seg"

enum { PATCH = 14 }; /* of Depth Anything's backbone */

/* A mask ends in a sigmoid or in bare logits. Depth is made positive, and then perhaps scaled. */
static bool ends_as_depth(const operator_summary *o, const char *output) {
    static const char *const endings[] = {
        "Relu",         "Exp",          "Softplus",   "Mul Relu",      "Mul Exp",
        "Mul Softplus", "Mul Pow Exp",  "Add Relu",   "Add Mul Relu",  "Add Softplus",
        "Div Relu",     "Div Add Relu", "Reciprocal", "Mul Reciprocal"};
    if (operators_end_in(o, output, "Exp LogSoftmax")) return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (operators_end_in(o, output, endings[i])) return true;
    /* Metric depth is a share of the farthest distance, and a mask in bytes one of 255. */
    double factor = operators_last_factor(o, output);
    return operators_end_in(o, output, "Mul Sigmoid") && factor > 1 && factor != 255;
}

static const tensor_spec *lone_plane(const evidence *e) {
    const tensor_spec *out = evidence_main_output(e);
    map_shape map;
    return out && shape_as_map(&out->shape, e->settings->width, e->settings->height, &map) &&
                   (map.planes == 1 || map.planes == DYNAMIC)
               ? out
               : NULL;
}

/* A model whose first output is a mask or classes is for that, whatever else it gives. */
static bool has_named_depth(const evidence *e) {
    const image_settings *s = e->settings;
    return !s->output && find_depth_map(e->outputs, s) != NO_TENSOR &&
           (s->task == TASK_DEPTH || !output_is_named(e->outputs->items, MASK_WORDS));
}

static match is_depth(const evidence *e) {
    if (has_named_depth(e)) return BY_NAMES;
    const tensor_spec *out = lone_plane(e);
    if (!out || output_is_named(out, MASK_WORDS)) return NO_MATCH;
    if (output_is_named(out, "depth disp")) return BY_NAMES;
    return ends_as_depth(e->operators, out->name) ? BY_OPERATORS : NO_MATCH;
}

static match is_ultralytics(const evidence *e) {
    return evidence_is_ultralytics(e, "depth") ? BY_METADATA : NO_MATCH;
}

static bool is_in_patches(uint64_t side) {
    return side % PATCH == 0;
}

static match is_depth_anything(const evidence *e) {
    const image_settings *s = e->settings;
    if (strcmp(evidence_config(e, "model_type"), "depth_anything") == 0) return BY_METADATA;
    if (!is_in_patches(s->width) || !is_in_patches(s->height)) return NO_MATCH;
    if (strcmp(e->input->name, "image") == 0 && evidence_output(e, "depth")) return BY_NAMES;
    /* Any network takes 224 or 448. */
    return s->width % 32 != 0 || s->height % 32 != 0 ? is_depth(e) : NO_MATCH;
}

static bool adapt_depth_anything(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)err;
    r->output = evidence_find_output(e, "predicted_depth");
    family_suggest(s, r->output != NO_TENSOR ? "mask_filter=bicubic" : "align_corners=true");
    if (e->has_processor) return true;
    family_suggest(s, "filter=bicubic " IMAGENET);
    if (!s->width && !s->height) family_suggest(s, "short_side=518");
    if (!s->width || !s->height) family_suggest(s, "multiple=14 rounding=nearest");
    return true;
}

static match is_dpt(const evidence *e) {
    if (strstr(hub_architecture(e->config), "ForDepthEstimation")) return BY_METADATA;
    return evidence_output(e, "predicted_depth") ? BY_NAMES : NO_MATCH;
}

static bool adapt_dpt(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)err;
    r->output = evidence_find_output(e, "predicted_depth");
    if (!e->has_processor)
        family_suggest(s, "width=384 height=384 filter=bicubic mean=0.5 std=0.5");
    return true;
}

static match is_midas(const evidence *e) {
    const tensor_spec *out = lone_plane(e);
    uint64_t side = e->settings->width;
    if (!out || out->shape.rank != 3 || (side != 384 && side != 256) ||
        e->settings->height != side || out->shape.dims[1] != (int64_t)side ||
        out->shape.dims[2] != (int64_t)side)
        return NO_MATCH;
    match how = is_depth(e);
    if (how != NO_MATCH) return how;
    bool is_mask = output_is_named(out, MASK_WORDS) ||
                   operators_end_in_any(e->operators, out->name,
                                        "Sigmoid HardSigmoid Softmax Clip Conv ConvTranspose") ||
                   operators_end_in(e->operators, out->name, "Mul Sigmoid");
    return is_mask ? NO_MATCH : evidence_of_shapes(e, TASK_DEPTH);
}

const family depth_families[] = {
    {"Ultralytics depth", is_ultralytics, TASK_DEPTH, "filter=linear width=640 height=640",
     .reading = "align_corners=true"},
    {"Depth Anything", is_depth_anything, TASK_DEPTH, .adapt = adapt_depth_anything},
    {"DPT depth", is_dpt, TASK_DEPTH, .reading = "mask_filter=bicubic", .adapt = adapt_dpt,
     .unsure = "mean std"},
    {"MiDaS", is_midas, TASK_DEPTH, "filter=bicubic", "mask_filter=bicubic", .unsure = "mean std"},
    {"other depth", is_depth, TASK_DEPTH, .unsure = "task mean std"},
    {0},
};
