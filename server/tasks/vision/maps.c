/* The tasks whose answer covers the photo: cut-outs, masks, segments and depth. */
#include <inttypes.h>
#include <math.h>

#include "base/json_write.h"
#include "config/shapes.h"
#include "image/cutout.h"
#include "image/segment.h"
#include "server/inference/labels.h"
#include "server/tasks/vision/canvas.h"
#include "server/tasks/vision/result.h"

enum { USUAL_CROP_THRESHOLD = 10 };
#define USUAL_FILL 0.85

static projection projection_of(const photo_run *run) {
    return placement_undo(run->canvas.place, (image_size){run->canvas.width, run->canvas.height});
}

static bool find_map(const photo_run *run, map_shape *out, error *err) {
    const tensor *t = run->outputs;
    if (!shape_as_map(&t->shape, run->canvas.width, run->canvas.height, out) || out->planes <= 0)
        return result_fail_output(t, "which is no map of the photo, such as [1,1,H,W]", err);
    return !run->model->recipe.task_is_guess || out->planes != 3 ||
           out->width <= run->canvas.width ||
           result_fail_output(t, "larger than its input, and so a picture for the task 'transform'",
                              err);
}

/* A probability strays a little past 0..1 after a resize; logits go far past it, and both ways.
 * Values that only go up, and not as bytes do, are depths; but a bare convolution gives
 * logits, which all lie above 0 if the subject fills the photo. */
static bool guess_range(const photo_run *run, mask_format *f, error *err) {
    const tensor *t = run->outputs;
    double least = 0, most = 0;
    for (size_t i = 0, count = tensor_count(t); datatype_is_float(t->type) && i < count; i++) {
        double value = tensor_number(t, i);
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    f->byte_range = least == 0 && most > 40 && most < 256;
    f->logits = !f->byte_range && (least < -0.5 || most > 1.5);
    const model_info *m = run->model;
    const char *name = m->signature.outputs.items[m->recipe.output].name;
    if (!m->recipe.task_is_guess || f->classes > 1 || least < 0 || most <= 1.5 ||
        operators_end_in_any(&m->operators, name, "Conv ConvTranspose") ||
        (f->byte_range && most > 128))
        return true;
    return error_set(err, ERR_INVALID,
                     "it was guessed to give a mask, but its values are all from 0 to %g, as a "
                     "depth map's are; set \"task\" to \"depth\", \"segment\" or \"cutout\" under "
                     "\"image\" in its inferd.json",
                     most);
}

static bool holds_indices(const photo_run *run, const map_shape *map) {
    return map->planes == 1 && run->model->recipe.gives_indices;
}

/* With several planes, the subject is whatever is not the first. */
static bool read_mask(const photo_run *run, const map_shape *map, mask *out, error *err) {
    const image_settings *settings = &run->model->settings.image;
    const tensor *t = run->outputs;
    mask_format f = {.width = (uint32_t)map->width,
                     .height = (uint32_t)map->height,
                     .stride = map->interleaved ? (size_t)map->planes : 1,
                     .classes = (uint32_t)map->planes,
                     .class_stride = map->interleaved ? 1 : (size_t)(map->width * map->height),
                     .indices = holds_indices(run, map),
                     .subject = map->planes == 2,
                     .inverted = map->planes > 2,
                     .logits = settings->activation > ACTIVATION_NONE,
                     .min_max = settings->min_max,
                     .where = projection_of(run),
                     .filter = filter_of(settings->mask_filter)};
    return (settings->activation != ACTIVATION_AUTO || guess_range(run, &f, err)) &&
           pixels_to_mask(t, &f, out, err);
}

static cutout_options cutout_options_of(const photo_options *o) {
    cutout_options c = {.encoding = result_encoding(o),
                        .quality = (unsigned)o->quality,
                        .crop = o->crop,
                        .threshold = o->threshold.count > 0 ? (uint8_t)o->threshold.values[0]
                                                            : USUAL_CROP_THRESHOLD,
                        .padding = (uint32_t)o->padding,
                        .canvas = {o->width, o->height},
                        .fill = o->fill.count > 0 ? o->fill.values[0] : USUAL_FILL,
                        .mask_only = o->mask_only,
                        .clean = o->clean,
                        .refine = o->refine};
    memcpy(c.background, o->background, sizeof c.background);
    return c;
}

uint64_t cutout_bytes(const photo_options *o, uint64_t pixels) {
    cutout_options c = cutout_options_of(o);
    return cutout_memory(pixels, &c);
}

bool make_cutout(const photo_run *run, result *out, error *err) {
    cutout_options c = cutout_options_of(run->options);
    image outline = {run->size.width, run->size.height, 4, NULL};
    map_shape map;
    mask m = {0};
    c.threads = run->threads;
    c.density = run->density;
    out->media_type = encoding_media_type(c.encoding);
    bool ok = find_map(run, &map, err) && read_mask(run, &map, &m, err) &&
              cutout_make(run->picture->pixels ? run->picture : &outline, &m, &c, &out->data,
                          &out->box, err);
    image_free(&m.map);
    return ok;
}

static bool read_classes(const photo_run *run, const map_shape *map, image *out, error *err) {
    const tensor *t = run->outputs;
    segment_format f = {.width = (uint32_t)map->width,
                        .height = (uint32_t)map->height,
                        .stride = map->interleaved ? (size_t)map->planes : 1,
                        .classes = (uint32_t)map->planes,
                        .class_stride = map->interleaved ? 1 : (size_t)(map->width * map->height),
                        .where = projection_of(run),
                        .samples_corners = run->model->recipe.samples_corners};
    if (map->planes > 1) return segment_scores(t, &f, run->size, out, err);
    if (holds_indices(run, map)) return segment_indices(t, &f, run->size, out, err);

    const number_list *given = run->options->threshold.count
                                   ? &run->options->threshold
                                   : &run->model->settings.image.threshold;
    mask m = {0};
    bool ok = read_mask(run, map, &m, err) &&
              segment_mask(&m, given->count ? given->values[0] : 0.5, run->size, out, err);
    image_free(&m.map);
    return ok;
}

bool result_read_classes(const photo_run *run, image *out, error *err) {
    map_shape map;
    return find_map(run, &map, err) && read_classes(run, &map, out, err);
}

static void put_extents(buffer *out, const photo_run *run, const image *classes) {
    class_extent extents[SEGMENT_MAX_CLASSES];
    segment_measure(classes, extents);
    buffer_printf(out, "{\"width\":%" PRIu32 ",\"height\":%" PRIu32 ",\"classes\":[",
                  run->size.width, run->size.height);
    for (size_t i = 0; i < SEGMENT_MAX_CLASSES; i++) {
        const image_box *b = &extents[i].box;
        uint8_t rgb[3];
        if (extents[i].area == 0) continue;
        segment_colour((uint8_t)i, rgb);
        buffer_putc(out, '{');
        label_put_members(out, &run->model->settings.labels, i);
        buffer_printf(
            out, ",\"area\":%" PRIu64 ",\"box\":[%u,%u,%u,%u],\"color\":\"%02x%02x%02x\"},",
            extents[i].area, b->x, b->y, b->x + b->width, b->y + b->height, rgb[0], rgb[1], rgb[2]);
    }
    json_close(out, ']');
    buffer_putc(out, '}');
}

bool make_segments(const photo_run *run, result *out, error *err) {
    image classes = {0};
    map_shape map;
    bool ok = find_map(run, &map, err) && read_classes(run, &map, &classes, err);
    if (ok && (map.planes > 1 || holds_indices(run, &map))) out->idle_option = "threshold";
    if (ok && run->options->format == FORMAT_JSON) {
        put_extents(&out->data, run, &classes);
    } else if (ok) {
        out->media_type = encoding_media_type(ENCODING_PNG);
        ok = segment_png(&classes, run->threads, &out->data, err);
    }
    image_free(&classes);
    return ok;
}

bool make_depth(const photo_run *run, result *out, error *err) {
    map_shape map;
    /* A traced Depth Anything ends by stretching its map to the size that it was exported at. */
    bool is_map = shape_as_map(&run->outputs->shape, run->canvas.width, run->canvas.height, &map) ||
                  shape_as_map(&run->outputs->shape, 0, 0, &map);
    if (!is_map || map.planes != 1)
        return result_fail_output(run->outputs, "not one plane of depths", err);
    depth_order order = {.map = {(uint32_t)map.width, (uint32_t)map.height},
                         .photo = run->size,
                         .where = projection_of(run),
                         .filter = filter_of(run->model->settings.image.mask_filter),
                         .aligns_corners = run->model->settings.image.align_corners,
                         .threads = run->threads};
    out->media_type = encoding_media_type(ENCODING_PNG);
    return depth_png(run->outputs, &order, &out->data, &out->depths, err);
}
