#include "server/photo/recipe.h"

#include <math.h>

/* For a model that takes any size. Most halve it five times on the way. */
enum { LONGEST_SIDE = 1024, SIDE_STEP = 32 };

static bool holds_pixels(datatype type) {
    return datatype_is_float(type) || type == TYPE_UINT8;
}

static int channel_likeness(int64_t dim) {
    return dim == 3 ? 3 : dim == 1 ? 2 : dim == DYNAMIC ? 1 : 0;
}

static bool read_layout(const tensor_spec *spec, image_layout layout, recipe *out) {
    const shape *s = &spec->shape;
    out->has_batch_axis = s->rank == 4;
    if (!holds_pixels(spec->type) || (s->rank != 3 && (s->rank != 4 || s->dims[0] > 1)))
        return false;

    const int64_t *dims = s->dims + out->has_batch_axis;
    bool planar = layout == LAYOUT_AUTO ? channel_likeness(dims[0]) >= channel_likeness(dims[2])
                                        : layout == LAYOUT_NCHW;
    int64_t channels = dims[planar ? 0 : 2], height = dims[planar], width = dims[planar + 1];
    out->format = (pixel_format){.type = spec->type,
                                 .planar = planar,
                                 .channels = channels == 1 ? 1 : 3,
                                 .width = (uint32_t)MAX(width, 0),
                                 .height = (uint32_t)MAX(height, 0)};
    return channel_likeness(channels) > 0 && width != 0 && height != 0 &&
           MAX(width, height) <= IMAGE_MAX_SIDE;
}

/* One number serves for every channel. */
static float for_channel(const number_list *numbers, size_t c, float fallback) {
    return numbers->count == 0 ? fallback : (float)numbers->values[MIN(c, numbers->count - 1)];
}

static void apply_settings(const image_settings *s, pixel_format *f) {
    if (f->width == 0) f->width = (uint32_t)s->width;
    if (f->height == 0) f->height = (uint32_t)s->height;
    f->bgr = s->channels == CHANNELS_BGR;
    f->scale = for_channel(&s->scale, 0, f->type == TYPE_UINT8 ? 1 : 1 / 255.0F);
    for (size_t c = 0; c < 3; c++) {
        f->mean[c] = for_channel(&s->mean, c, 0);
        f->std[c] = for_channel(&s->std, c, 1);
    }
}

static bool choose_output(const model *m, size_t *out, error *err) {
    const char *name = m->settings.image.output;
    *out = 0;
    return !name || spec_find(&m->signature.outputs, bytes_of(name), out) ||
           error_set(err, ERR_INVALID,
                     "the inferd.json of model '%s' names the output '%s', which "
                     "it does not have",
                     m->name, name);
}

bool recipe_work_out(const model *m, recipe *out, error *err) {
    if (!signature_sole_input(&m->signature, &out->input))
        return error_set(err, ERR_INVALID,
                         "model '%s' takes no image, because it does not have "
                         "exactly one input; send tensors to its /infer",
                         m->name);
    const tensor_spec *spec = &m->signature.inputs.items[out->input];
    if (!read_layout(spec, m->settings.image.layout, out))
        return error_set(err, ERR_INVALID,
                         "model '%s' takes no image: its input is %s %s, not "
                         "[1,3,H,W] or [1,H,W,3]; send tensors to its /infer",
                         m->name, datatype_name(spec->type), shape_text(&spec->shape).text);
    apply_settings(&m->settings.image, &out->format);
    return choose_output(m, &out->output, err);
}

static uint32_t choose_side(uint32_t fixed, uint32_t side, double shrink) {
    return fixed ? fixed : SIDE_STEP * (uint32_t)MAX(lround(side * shrink / SIDE_STEP), 1);
}

pixel_format recipe_format_for(const recipe *r, const image *picture) {
    double shrink = fmin(1, (double)LONGEST_SIDE / MAX(picture->width, picture->height));
    pixel_format f = r->format;
    f.width = choose_side(f.width, picture->width, shrink);
    f.height = choose_side(f.height, picture->height, shrink);
    return f;
}

tensor recipe_tensor(const recipe *r, const pixel_format *f) {
    tensor t = {.type = f->type, .shape = {r->has_batch_axis, {1}}};
    if (f->planar) t.shape.dims[t.shape.rank++] = f->channels;
    t.shape.dims[t.shape.rank++] = f->height;
    t.shape.dims[t.shape.rank++] = f->width;
    if (!f->planar) t.shape.dims[t.shape.rank++] = f->channels;
    t.size = tensor_count(&t) * datatype_width(t.type);
    return t;
}

/* A mask has the proportions of the input, which scores and boxes do not. */
static bool is_in_proportion(int64_t height, int64_t width, const pixel_format *fed) {
    double ratio = ((double)height / fed->height) / ((double)width / fed->width);
    return height > 1 && width > 1 && ratio > 0.8 && ratio < 1.25;
}

/* With two channels, the second is the subject. */
static bool locate(const tensor *t, const pixel_format *fed, mask_format *out) {
    size_t count = tensor_count(t);
    for (size_t axis = 0; axis + 1 < t->shape.rank; axis++) {
        int64_t height = t->shape.dims[axis], width = t->shape.dims[axis + 1];
        if (!is_in_proportion(height, width, fed)) continue;
        size_t area = (size_t)(height * width);
        if (count != area && count != 2 * area) continue;
        bool interleaved = axis + 2 < t->shape.rank && t->shape.dims[axis + 2] == 2;
        *out = (mask_format){.width = (uint32_t)width,
                             .height = (uint32_t)height,
                             .first = interleaved ? 1 : count - area,
                             .stride = interleaved ? 2 : 1};
        return true;
    }
    return false;
}

/* A probability strays a little past 0..1 after a resize; logits go far past it. */
static bool looks_like_logits(const tensor *t) {
    for (size_t i = 0, count = tensor_count(t); datatype_is_float(t->type) && i < count; i++)
        if (fabs(tensor_number(t, i) - 0.5) > 1) return true;
    return false;
}

bool recipe_find_mask(const model *m, const pixel_format *fed, const tensor *output,
                      mask_format *out, error *err) {
    if (!holds_pixels(output->type) || !locate(output, fed, out))
        return error_set(err, ERR_INVALID,
                         "model '%s' gives no mask: its output is %s %s, not "
                         "[1,1,H,W] or [1,H,W,1]",
                         m->name, datatype_name(output->type), shape_text(&output->shape).text);
    activation how = m->settings.image.activation;
    out->logits = how == ACTIVATION_AUTO ? looks_like_logits(output) : how == ACTIVATION_SIGMOID;
    return true;
}
