#include "config/recipe.h"

#include <inttypes.h>

#include "config/image_hints.h"

#define GRAPH "the graph"
#define DEFAULT "the default"

/* For a model that takes any size. Most halve it five times on the way. */
enum { USUAL_LONG_SIDE = 1024, USUAL_MULTIPLE = 32, LONGEST_KEPT_SIDE = 4096 };

static bool find_inputs(const spec_list *inputs, const image_settings *s, recipe *r, error *err) {
    for (size_t i = 0; i < inputs->count; i++) {
        const tensor_spec *spec = &inputs->items[i];
        if (spec->presence != REQUIRED) continue;
        if (strcmp(spec->name, "pixel_mask") == 0 && spec->shape.rank == 3 &&
            spec->type != TYPE_BYTES)
            r->pixel_mask = i;
        else if (strcmp(spec->name, "orig_target_sizes") == 0 && spec->type != TYPE_BYTES)
            r->canvas_size = i;
        else if (r->input == NO_TENSOR && (!s->input || strcmp(s->input, spec->name) == 0))
            r->input = i;
        else
            return error_set(err, ERR_INVALID, "a photo cannot fill its input '%s'", spec->name);
    }
    return r->input != NO_TENSOR || error_set(err, ERR_INVALID, "it has no input for a photo");
}

static int channel_likeness(int64_t dim) {
    return dim == 3 ? 3 : dim == 1 ? 2 : dim == DYNAMIC ? 1 : 0;
}

/* The graph has the last word on a side that it fixes, and inferd.json may not contradict it. */
static bool take_side(image_settings *s, const char *key, uint64_t given, int64_t dim, error *err) {
    if (dim == DYNAMIC) return true;
    if (given && given != (uint64_t)dim)
        return error_set(err, ERR_INVALID,
                         "inferd.json gives a %s of %" PRIu64
                         ", but the graph fixes it at %" PRId64,
                         key, given, dim);
    image_suggest_number(s, GRAPH, key, (double)dim);
    return image_origin(s, key) || error_set(err, ERR_INVALID, "its %s is %" PRId64, key, dim);
}

static bool read_image_input(const tensor_spec *spec, image_settings *s, recipe *r, error *err) {
    const shape *form = &spec->shape;
    r->type = spec->type;
    r->has_batch_axis = form->rank == 4;
    const int64_t *dims = form->dims + r->has_batch_axis;
    bool planar = s->layout == LAYOUT_AUTO ? channel_likeness(dims[0]) >= channel_likeness(dims[2])
                                           : s->layout == LAYOUT_NCHW;
    int64_t channels = dims[planar ? 0 : 2];
    /* Without a batch axis, only three channels tell an image from a batch of tables. */
    bool fits =
        r->has_batch_axis
            ? form->dims[0] <= 1 && channel_likeness(channels) > 0
            : form->rank == 3 &&
                  (channels == 3 || (s->layout != LAYOUT_AUTO && channel_likeness(channels) > 0));
    if (!fits || !(datatype_is_float(r->type) || r->type == TYPE_UINT8))
        return error_set(
            err, ERR_INVALID,
            "its input '%s' is %s %s, not floats or bytes of shape [1,3,H,W] or [1,H,W,3]",
            spec->name, datatype_name(spec->type), shape_text(form).text);

    r->channels = channels == 1 ? 1 : 3;
    image_suggest(s, GRAPH, "input", spec->name);
    image_suggest(s, GRAPH, "layout", planar ? "NCHW" : "NHWC");
    /* Such a graph normalises for itself, whatever the files of the model that it came from say. */
    if (r->type == TYPE_UINT8) {
        image_suggest_number(s, GRAPH, "scale", 1);
        image_suggest_number(s, GRAPH, "mean", 0);
        image_suggest_number(s, GRAPH, "std", 1);
    }
    return take_side(s, "height", s->height, dims[planar], err) &&
           take_side(s, "width", s->width, dims[planar + 1], err);
}

static void add_defaults(image_settings *s, const recipe *r) {
    bool sized = s->width && s->height;
    image_suggest(s, DEFAULT, "fit", sized ? "stretch" : "keep");
    if (!sized) {
        bool steered = s->short_side || s->long_side || s->width || s->height;
        image_suggest_number(s, DEFAULT, "multiple", steered ? 1 : USUAL_MULTIPLE);
        image_suggest_number(s, DEFAULT, "long_side",
                             steered ? LONGEST_KEPT_SIDE : USUAL_LONG_SIDE);
    }
    image_suggest(s, DEFAULT, "filter", "bilinear");
    if (r->channels == 3) image_suggest(s, DEFAULT, "channels", "RGB");
    if (!s->scale_by_max) image_suggest_number(s, DEFAULT, "scale", 1 / 255.0);
    image_suggest_number(s, DEFAULT, "mean", 0);
    image_suggest_number(s, DEFAULT, "std", 1);
}

static bool check_fit(const image_settings *s, error *err) {
    return (s->width && s->height) || s->fit == FIT_KEEP ||
           error_set(err, ERR_INVALID,
                     "the \"fit\" from %s needs a canvas; set \"width\" and \"height\" under "
                     "\"image\" in its inferd.json",
                     image_origin(s, "fit"));
}

void recipe_work_out(const signature *graph, model_settings *settings, recipe *out) {
    image_settings *s = &settings->image;
    error err;
    *out = (recipe){.input = NO_TENSOR,
                    .pixel_mask = NO_TENSOR,
                    .canvas_size = NO_TENSOR,
                    .boxes = NO_TENSOR,
                    .classes = NO_TENSOR,
                    .embedding = NO_TENSOR};
    out->takes_images = find_inputs(&graph->inputs, s, out, &err) &&
                        read_image_input(&graph->inputs.items[out->input], s, out, &err) &&
                        hints_from_hub(&settings->hub, s, &settings->labels, &err);
    hub_files_free(&settings->hub);
    if (out->takes_images) {
        hints_from_metadata(&graph->metadata, s, &settings->labels);
        add_defaults(s, out);
        out->takes_images = check_fit(s, &err);
    }
    if (!out->takes_images) error_prepend(&err, "it takes no photo");
    if (!out->takes_images || !recipe_read_outputs(graph, settings, out, &err)) out->problem = err;
}

static bool gives_map(image_task task) {
    return task == TASK_CUTOUT || task == TASK_MASK || task == TASK_SEGMENT;
}

bool recipe_allows(const recipe *r, const image_settings *s, image_task task, error *err) {
    if (r->problem.kind != ERR_NONE)
        return error_set(err, ERR_INVALID, "%s; send tensors to its /infer", r->problem.text);
    if (task == s->task || (gives_map(task) && gives_map(s->task)) ||
        (task == TASK_EMBED && r->embedding != NO_TENSOR) ||
        (task == TASK_CLASSIFY && s->task == TASK_EMBED && r->task_is_guess))
        return true;
    return error_set(err, ERR_INVALID,
                     "it cannot %s: going by %s, its task is '%s'; if that is wrong, set "
                     "\"task\" under \"image\" in its inferd.json",
                     task == TASK_CUTOUT ? "cut out" : image_task_names[task],
                     image_origin(s, "task"), image_task_names[s->task]);
}
