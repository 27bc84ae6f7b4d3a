#include "config/recipe_builder.h"

#include <inttypes.h>

#include "base/text.h"
#include "config/families.h"
#include "config/family_table.h"
#include "config/image_hints.h"
#include "config/label_check.h"
#include "config/recipe_outputs.h"

#define GRAPH "the graph"
#define DEFAULT "the default"

/* For a model that takes any size. Most halve it five times on the way. */
enum { USUAL_LONG_SIDE = 1024, USUAL_MULTIPLE = 32 };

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
        bool steered =
            s->short_side || s->long_side || s->either_side.count || s->width || s->height;
        image_suggest_number(s, DEFAULT, "multiple", steered ? 1 : USUAL_MULTIPLE);
        image_suggest_number(s, DEFAULT, "long_side",
                             steered ? IMAGE_SETTINGS_LONGEST_KEPT_SIDE : USUAL_LONG_SIDE);
    }
    image_suggest(s, DEFAULT, "filter", "bilinear");
    if (r->channels == 3) image_suggest(s, DEFAULT, "channels", "RGB");
    if (!s->scale_by_max) image_suggest_number(s, DEFAULT, "scale", 1 / 255.0);
    image_suggest_number(s, DEFAULT, "mean", 0);
    image_suggest_number(s, DEFAULT, "std", 1);
}

static bool check_fit(const image_settings *s, error *err) {
    return (s->width && s->height) || s->fit == FIT_KEEP || s->fit == FIT_PAD ||
           error_set(err, ERR_INVALID,
                     "the \"fit\" from %s needs a canvas; set \"width\" and \"height\" under "
                     "\"image\" in its inferd.json",
                     image_origin(s, "fit"));
}

static bool read_input(const signature *graph, model_settings *settings, recipe *r, error *err) {
    image_settings *s = &settings->image;
    if (!find_inputs(&graph->inputs, s, r, err) ||
        !read_image_input(&graph->inputs.items[r->input], s, r, err) ||
        !hints_from_hub(&settings->hub, s, &settings->labels, err))
        return false;
    hints_from_metadata(&graph->metadata, s, &settings->labels);
    return true;
}

static bool follow_family(const family *f, const evidence *e, image_settings *s, recipe *r,
                          error *err) {
    r->family = f->name;
    if (f->refusal)
        return error_set(err, ERR_INVALID, "it is of the family '%s', which gets no photos: %s",
                         f->name, f->refusal);
    image_suggest(s, FAMILY, "task", image_task_names[f->task]);
    bool is_read = s->task == f->task;
    if (is_read && f->adapt && !f->adapt(e, s, r, err))
        return error_within(err, "it cannot be read as one of the family '%s'", f->name);
    family_suggest(s, f->feeding);
    if (is_read) family_suggest(s, f->reading);
    return true;
}

/* Of the keys in `keys`, those whose values no file of the model's has given. */
static void note_guesses(const image_settings *s, const char *keys, recipe *r) {
    for (bytes key; take_word(&keys, " ", &key) && r->guess_count < COUNT_OF(r->guesses);) {
        const char *name = setting_find(image_table, key)->name, *origin = image_origin(s, name);
        if (origin && (strcmp(origin, GRAPH) == 0 || strcmp(origin, DEFAULT) == 0 ||
                       strcmp(origin, FAMILY) == 0))
            r->guesses[r->guess_count++] = name;
    }
}

/* Whoever gave one of these has seen the others' defaults. */
static bool is_normalization_known(const image_settings *s) {
    static const char *const keys[] = {"scale", "scale_by_max", "mean", "std", "channels"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (image_origin(s, keys[i])) return true;
    return false;
}

/* Each head of a classifier may have a label_filename of its own. */
static void take_labels_of(const tensor_spec *output, model_settings *s) {
    const triton_port *port = triton_find_port(&s->triton.outputs, output->name);
    if (!port || !port->label_file || port == triton_first_labelled(&s->triton)) return;
    line_list_free(&s->labels);
    for (size_t i = 0; i < port->labels.count; i++)
        line_list_set(&s->labels, i, bytes_of(port->labels.items[i]));
}

void recipe_work_out(const signature *graph, const operator_summary *operators,
                     model_settings *settings, recipe *out) {
    image_settings *s = &settings->image;
    error err;
    recipe_init(out);
    bool ok = out->takes_images = read_input(graph, settings, out, &err);
    const family *f = NULL;
    match how = NO_MATCH;
    bool is_fed_rightly = is_normalization_known(s) || settings->hub.processor;
    if (ok) {
        evidence e = {.inputs = &graph->inputs,
                      .outputs = &graph->outputs,
                      .input = &graph->inputs.items[out->input],
                      .metadata = &graph->metadata,
                      .config = settings->hub.config,
                      .has_processor = settings->hub.processor,
                      .knows_normalization = is_fed_rightly,
                      .operators = operators,
                      .settings = s,
                      .labels = settings->labels.count};
        ok = family_choose(&e, &f, &how, &err) && (!f || follow_family(f, &e, s, out, &err));
        if (f) image_suggest(s, how == BY_METADATA ? "its metadata" : GRAPH, "family", f->name);
        out->may_be_picture =
            ok && s->task == TASK_AUTO && out->channels == 3 && may_give_picture(&e);
        add_defaults(s, out);
        out->takes_images = check_fit(s, &err);
    }
    hub_files_free(&settings->hub);
    if (!out->takes_images) error_prepend(&err, "it takes no photo");
    if (!ok || !out->takes_images || !recipe_read_outputs(graph, operators, settings, out, &err)) {
        out->problem = err;
        return;
    }
    take_labels_of(&graph->outputs.items[out->output], settings);
    labels_check(&graph->outputs, settings, out);
    if (how == BY_SHAPES) note_guesses(s, "family", out);
    note_guesses(s, f ? f->unsure : "task boxes", out);
    if (!f && !is_fed_rightly) note_guesses(s, "mean std", out);
}
