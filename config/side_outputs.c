#include "config/side_outputs.h"

#include "config/family.h"
#include "config/shapes.h"

static bool read_map(const tensor_spec *spec, const image_settings *s, map_shape *out) {
    return shape_as_map(&spec->shape, s->width, s->height, out) &&
           !output_is_named(spec, "embed feature hidden_state");
}

static bool is_named_as_final(const tensor_spec *spec) {
    return output_is_named(spec, "matte alpha final fuse refine");
}

static bool is_named_as_depth(const tensor_spec *spec) {
    return output_is_named(spec, "depth disp") &&
           !output_is_named(spec, "conf uncert mask logit depthwise depth_to depthto displace");
}

size_t find_depth_map(const spec_list *outputs, const image_settings *s) {
    map_shape map;
    for (size_t i = 0; i < outputs->count; i++) {
        const tensor_spec *spec = &outputs->items[i];
        if (datatype_is_float(spec->type) && is_named_as_depth(spec) && read_map(spec, s, &map) &&
            (map.planes == 1 || map.planes == DYNAMIC))
            return i;
    }
    return NO_TENSOR;
}

void choose_finest_map(const spec_list *outputs, const image_settings *s, recipe *r) {
    size_t depth = s->task == TASK_DEPTH ? find_depth_map(outputs, s) : NO_TENSOR;
    if (depth != NO_TENSOR) r->output = depth;
    const tensor_spec *best = &outputs->items[r->output];
    map_shape finest, map;
    if (s->task == TASK_CLASSIFY || s->task == TASK_DETECT || s->task == TASK_EMBED ||
        s->task == TASK_TRANSFORM || s->task == TASK_OCR || !read_map(best, s, &finest))
        return;
    for (size_t i = r->output + 1; i < outputs->count; i++) {
        const tensor_spec *spec = &outputs->items[i];
        if (spec->type != best->type || !read_map(spec, s, &map) || map.planes != finest.planes ||
            output_is_named(spec, "edge aux conf") ||
            (depth != NO_TENSOR && !is_named_as_depth(spec)))
            continue;
        bool is_known = map.width != DYNAMIC && finest.width != DYNAMIC;
        bool has_better_name = is_named_as_final(spec) && !is_named_as_final(best);
        if (is_known && map.width != finest.width ? map.width > finest.width : has_better_name) {
            best = spec;
            finest = map;
            r->output = i;
        } else if (!is_known && r->rival_count < COUNT_OF(r->rivals)) {
            r->rivals[r->rival_count++] = i;
        }
    }
}
