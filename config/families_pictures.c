/* The families that make a picture of a picture. Three planes may also be three classes. */
#include "config/families.h"
#include "config/shapes.h"

/* The main output, if it has a picture's planes and nothing says that they are classes. */
static const tensor_spec *find_picture(const evidence *e, map_shape *map) {
    const tensor_spec *out = evidence_main_output(e);
    const image_settings *s = e->settings;
    if (!out || !shape_as_map(&out->shape, s->width, s->height, map) || e->labels == 3 ||
        output_is_named(out, "logit mask seg prob score class") ||
        operators_end_in_any(e->operators, out->name, "Softmax LogSoftmax"))
        return NULL;
    bool is_grey = map->planes == 1 && e->input->shape.rank == 4 &&
                   e->input->shape.dims[s->layout == LAYOUT_NCHW ? 1 : 3] == 1;
    bool is_smaller = map->width != DYNAMIC && (uint64_t)map->width < s->width;
    return (map->planes == 3 || is_grey) && !is_smaller ? out : NULL;
}

bool may_give_picture(const evidence *e) {
    return find_picture(e, &(map_shape){0});
}

/* 0 unless the declared sides are the same whole multiple of the input's. */
static uint64_t declared_scale(const image_settings *s, const map_shape *map) {
    if (!s->width || !s->height || map->width == DYNAMIC) return 0;
    uint64_t scale = (uint64_t)map->width / s->width;
    return (uint64_t)map->width == scale * s->width && (uint64_t)map->height == scale * s->height
               ? scale
               : 0;
}

static bool enlarges(const evidence *e, const map_shape *map) {
    const operator_summary *o = e->operators;
    if (e->settings->width && map->width != DYNAMIC) return declared_scale(e->settings, map) > 1;
    return !o->has_strides &&
           (operators_include(o, "DepthToSpace") || operators_include(o, "Resize") ||
            operators_include(o, "Upsample") || operators_include(o, "ConvTranspose"));
}

static match is_swin2sr(const evidence *e) {
    if (strcmp(evidence_config(e, "model_type"), "swin2sr") == 0) return BY_METADATA;
    return evidence_output(e, "reconstruction") ? BY_NAMES : NO_MATCH;
}

static bool adapt_swin2sr(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)s, (void)err;
    r->output = evidence_find_output(e, "reconstruction");
    r->mirroring = MIRROR_SYMMETRIC_ALWAYS;
    return true;
}

static match is_real_esrgan(const evidence *e) {
    map_shape map;
    return find_picture(e, &map) && map.planes == 3 && enlarges(e, &map)
               ? evidence_of_shapes(e, TASK_TRANSFORM)
               : NO_MATCH;
}

static match is_picture(const evidence *e) {
    map_shape map;
    const tensor_spec *out = find_picture(e, &map);
    if (e->settings->task == TASK_TRANSFORM) return BY_OPERATORS;
    return out && (enlarges(e, &map) || operators_end_in(e->operators, out->name, "Tanh"))
               ? BY_SHAPES
               : NO_MATCH;
}

/* What the sides of a tile must be a multiple of. Padding changes the pixels beside it, so a model
 * that needs none gets none. */
static double side_multiple(const evidence *e) {
    const operator_summary *o = e->operators;
    const image_settings *s = e->settings;
    map_shape map;
    bool folds_pixels = operators_include(o, "SpaceToDepth") || operators_include(o, "Reshape");
    if (!o->has_strides && !folds_pixels && o->types.count > 0) return 1;
    if ((o->has_strides || !folds_pixels) && !(s->width && s->height)) return 32;
    return find_picture(e, &map) && declared_scale(s, &map) == 2 ? 2 : 4;
}

static bool adapt_picture(const evidence *e, image_settings *s, recipe *r, error *err) {
    (void)err;
    const tensor_spec *out = evidence_main_output(e);
    r->mirroring = MIRROR_REFLECT;
    image_suggest_number(s, FAMILY, "multiple", side_multiple(e));
    if (out && operators_end_in(e->operators, out->name, "Tanh")) family_suggest(s, "range=-1..1");
    if (out && operators_end_in(e->operators, out->name, "Sigmoid"))
        family_suggest(s, "range=0..1");
    return true;
}

const family picture_families[] = {
    {"Swin2SR", is_swin2sr, TASK_TRANSFORM, "multiple=8", "range=0..1", .adapt = adapt_swin2sr},
    {"Real-ESRGAN", is_real_esrgan, TASK_TRANSFORM, .adapt = adapt_picture},
    {"other image-to-image", is_picture, TASK_TRANSFORM, .adapt = adapt_picture,
     .unsure = "mean std"},
    {0},
};
