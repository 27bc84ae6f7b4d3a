/* A processor resizes, crops the centre, rescales, normalises and pads, in that order. */
#include "config/hints_processor.h"

#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "config/processor_class.h"

#define ORIGIN PROCESSOR_FILE

enum { CONVNEXT_STRETCHES_FROM = 384, YOLOS_MULTIPLE = 16 };

/* A `size`, in one of its forms. Zeroed, there is none. */
typedef struct sizing {
    double height, width, shortest, longest;
    bool is_limit; /* the photo keeps its proportions, within the height and the width */
} sizing;

typedef struct geometry {
    sizing resize, crop, pad;
    double multiple;
    image_rounding rounding;
} geometry;

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static bool is_on(const processor *p, const char *key) {
    return json_is_true(json_object_get(p->keys, key));
}

static bool is_off(const processor *p, const char *key) {
    return json_is_false(json_object_get(p->keys, key));
}

static sizing sizing_of(const json_t *size) {
    double side = json_number_value(size);
    if (json_is_number(size)) return (sizing){side, .width = side};
    if (json_is_array(size))
        return (sizing){json_number_value(json_array_get(size, 0)),
                        .width = json_number_value(json_array_get(size, 1))};
    bool is_limit = number_at(size, "max_height") > 0;
    return (sizing){number_at(size, is_limit ? "max_height" : "height"),
                    number_at(size, is_limit ? "max_width" : "width"),
                    number_at(size, "shortest_edge"), number_at(size, "longest_edge"), is_limit};
}

static bool is_side(double n) {
    return n >= 1 && n <= IMAGE_SETTINGS_LONGEST_SIDE && n == floor(n);
}

static bool is_size(json_t *value) {
    sizing z = sizing_of(value);
    if (z.height || z.width)
        return is_side(z.height) && is_side(z.width) && json_array_size(value) <= 2;
    return (z.shortest || z.longest) && (!z.shortest || is_side(z.shortest)) &&
           (!z.longest || is_side(z.longest));
}

static bool is_per_channel(json_t *value) {
    size_t count = json_array_size(value), numbers = 0;
    for (size_t i = 0; i < count; i++)
        numbers += json_is_number(json_array_get(value, i));
    return json_is_number(value) || (numbers == count && (count == 1 || count == 3));
}

static double of_channel(const json_t *value, size_t c) {
    size_t count = json_array_size(value);
    return json_number_value(count ? json_array_get(value, MIN(c, count - 1)) : value);
}

static bool is_divisor(json_t *value) {
    return is_per_channel(value) && of_channel(value, 0) && of_channel(value, 1) &&
           of_channel(value, 2);
}

static bool is_positive(json_t *value) {
    return json_number_value(value) > 0;
}

static bool is_fraction(json_t *value) {
    return json_number_value(value) >= 0.1 && json_number_value(value) <= 2;
}

static bool is_step(json_t *value) {
    double n = json_number_value(value);
    return json_is_number(value) && n == floor(n) && n >= 0 && n <= IMAGE_SETTINGS_LONGEST_STEP;
}

static bool is_filter(json_t *value) {
    return is_step(value) && json_number_value(value) <= 5;
}

static bool is_switch(json_t *value) {
    return json_is_boolean(value);
}

static bool check_values(const processor *p, error *err) {
    static const struct {
        const char *keys;
        bool (*suits)(json_t *value);
        const char *wanted;
    } rules[] = {
        {"size crop_size pad_size max_size", is_size,
         "hold only numbers of pixels, from 1 to 16384"},
        {"image_mean", is_per_channel, "hold only numbers, one or three"},
        {"image_std", is_divisor, "hold only numbers, one or three, and no 0"},
        {"rescale_factor", is_positive, "be a number above 0"},
        {"crop_pct", is_fraction, "be a number from 0.1 to 2"},
        {"size_divisor ensure_multiple_of", is_step, "be a whole number up to 1024"},
        {"resample", is_filter, "be the number of one of Pillow's filters, from 0 to 5"},
        {"do_resize do_center_crop do_rescale do_normalize do_pad do_flip_channel_order "
         "keep_aspect_ratio include_top rescale_offset default_to_square",
         is_switch, "be true or false"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const char *keys = rules[i].keys;
        for (bytes key; take_word(&keys, " ", &key);) {
            char *name = xstrndup(key.data, key.size);
            json_t *value = json_object_get(p->keys, name);
            free(name);
            if (value && !json_is_null(value) && !rules[i].suits(value))
                return error_set(err, ERR_INVALID, "'%.*s' in its " ORIGIN " must %s",
                                 BYTES_ARG(key), rules[i].wanted);
        }
    }
    return true;
}

static sizing read_size(const processor *p) {
    const json_t *size = json_object_get(p->keys, "size");
    if (is_off(p, "do_resize")) return (sizing){0};
    if (!json_is_number(size) || !is_off(p, "default_to_square")) return sizing_of(size);
    return (sizing){.shortest = json_number_value(size), .longest = number_at(p->keys, "max_size")};
}

static void add_margin(const processor *p, geometry *g) {
    sizing *z = &g->resize;
    double fraction = number_at(p->keys, "crop_pct");
    if (p->rule == RULE_LEVIT) {
        z->shortest = floor(256.0 / 224 * z->shortest);
    } else if (p->rule == RULE_POOLFORMER) {
        if (z->height && z->height == z->width) *z = (sizing){.shortest = z->height};
        *z = (sizing){floor(z->height / fraction), floor(z->width / fraction),
                      .shortest = floor(z->shortest / fraction)};
    } else if (p->rule == RULE_CONVNEXT && z->shortest) {
        sizing square = {z->shortest, .width = z->shortest};
        if (!g->crop.height) g->crop = square;
        *z = z->shortest >= CONVNEXT_STRETCHES_FROM
                 ? square
                 : (sizing){.shortest = floor(z->shortest / fraction)};
    }
}

static void add_multiple(const processor *p, geometry *g) {
    double nearest = number_at(p->keys, "ensure_multiple_of");
    bool pads = p->rule == RULE_DPT || p->rule == RULE_MIRROR;
    if (is_off(p, "do_resize")) return;
    g->multiple = p->rule == RULE_YOLOS && g->resize.shortest ? YOLOS_MULTIPLE
                  : nearest || pads                           ? nearest
                                                              : number_at(p->keys, "size_divisor");
    g->rounding = nearest                      ? ROUNDING_NEAREST
                  : p->rule == RULE_MASKFORMER ? ROUNDING_UP
                                               : ROUNDING_AUTO;
    if (!g->multiple || !g->rounding || g->resize.is_limit || is_on(p, "keep_aspect_ratio")) return;
    double (*to_whole)(double) = nearest ? rint : ceil;
    g->resize.height = to_whole(g->resize.height / g->multiple) * g->multiple;
    g->resize.width = to_whole(g->resize.width / g->multiple) * g->multiple;
}

static geometry read_geometry(const processor *p) {
    geometry g = {.resize = read_size(p)};
    if (is_on(p, "do_center_crop")) g.crop = sizing_of(json_object_get(p->keys, "crop_size"));
    if (is_on(p, "do_pad")) g.pad = sizing_of(json_object_get(p->keys, "pad_size"));
    add_margin(p, &g);
    add_multiple(p, &g);
    return g;
}

/* As a fraction, a margin also suits a graph of another size. */
static void suggest_frame(image_settings *s, sizing canvas, sizing frame) {
    double fractions[] = {canvas.height / frame.height, canvas.width / frame.width};
    image_suggest_numbers(s, ORIGIN, "crop_fraction", fractions, COUNT_OF(fractions));
}

static void suggest_edges(image_settings *s, sizing z) {
    image_suggest_number(s, ORIGIN, "short_side", z.shortest ? z.shortest : z.longest);
    image_suggest_number(s, ORIGIN, "long_side", z.longest);
}

static void suggest_crop(image_settings *s, sizing z, sizing crop) {
    image_suggest_canvas(s, ORIGIN, crop.height, crop.width);
    if (z.height) {
        /* Whoever asked for a stretch did not ask for a crop. */
        if (image_origin(s, "fit")) return;
        image_suggest_fit(s, ORIGIN, z.is_limit ? FIT_LETTERBOX : FIT_STRETCH);
        suggest_frame(s, crop, z);
    } else if (!z.shortest && !z.longest) {
        image_suggest_fit(s, ORIGIN, FIT_NONE);
    } else if (image_suggest_fit(s, ORIGIN, FIT_CROP)) {
        if (crop.height == crop.width && !z.longest)
            suggest_frame(s, crop, (sizing){z.shortest, .width = z.shortest});
        else
            suggest_edges(s, z);
    }
}

static void suggest_padding(image_settings *s, sizing z, sizing pad) {
    image_suggest_canvas(s, ORIGIN, pad.height, pad.width);
    bool is_sams = z.longest && !z.shortest;
    if (is_sams) z = (sizing){z.longest, z.longest, .is_limit = true};
    if (!image_suggest_fit(s, ORIGIN,
                           !z.height    ? FIT_PAD
                           : z.is_limit ? FIT_LETTERBOX
                                        : FIT_STRETCH))
        return;
    image_suggest(s, ORIGIN, "anchor", "corner");
    image_suggest(s, ORIGIN, "pad_with", "zero");
    if (z.is_limit) image_suggest(s, ORIGIN, "rounding", is_sams ? "half_up" : "down");
    if (z.height)
        suggest_frame(s, pad, z);
    else
        suggest_edges(s, z);
}

static void suggest_proportions(const processor *p, const geometry *g, image_settings *s) {
    sizing z = g->resize;
    double step = is_on(p, "do_pad") ? number_at(p->keys, "size_divisor") : 0;
    bool pads = step && (p->rule == RULE_MIRROR || (p->rule == RULE_DPT && !z.height));
    /* A graph that fixes both sides can only be stretched to. */
    if ((s->width && s->height) || !image_suggest_fit(s, ORIGIN, pads ? FIT_PAD : FIT_KEEP)) return;
    if (z.is_limit) z = (sizing){.longest = MAX(z.height, z.width)};
    suggest_edges(s, z);
    image_suggest_numbers(s, ORIGIN, "either_side", (double[]){z.height, z.width}, 2);
    image_suggest_number(s, ORIGIN, "long_side", IMAGE_SETTINGS_LONGEST_KEPT_SIDE);
    image_suggest_number(s, ORIGIN, "multiple", pads ? step : MAX(g->multiple, 1));
    if (g->rounding)
        image_suggest(s, ORIGIN, "rounding", g->rounding == ROUNDING_UP ? "up" : "nearest");
    if (pads) image_suggest(s, ORIGIN, "pad_with", p->rule == RULE_DPT ? "zero" : "mirror");
    if (pads && p->rule == RULE_DPT) image_suggest(s, ORIGIN, "anchor", "center");
}

/* The key that the settings cannot express beside the others, if there is one. */
static const char *find_inexact(const processor *p, const geometry *g) {
    double step =
        p->rule == RULE_DPT && is_on(p, "do_pad") ? number_at(p->keys, "size_divisor") : 0;
    sizing z = g->resize;
    bool keeps = is_on(p, "keep_aspect_ratio");
    if (step && z.height &&
        (keeps ? fmod(g->multiple, step) : fmod(z.height, step) + fmod(z.width, step)))
        return "size_divisor";
    if (g->crop.height && g->pad.height) return "pad_size";
    return z.is_limit && z.height != z.width && !g->pad.height ? "size" : NULL;
}

static void suggest_geometry(const processor *p, const char *path, image_settings *s) {
    geometry g = read_geometry(p);
    sizing z = g.resize;
    const char *inexact = find_inexact(p, &g);
    if (inexact)
        log_warning("%s: '%s' is not understood beside its other keys; check how the model is fed "
                    "with 'inferd inspect'",
                    path, inexact);
    if (g.crop.height) {
        suggest_crop(s, z, g.crop);
    } else if (g.pad.height) {
        suggest_padding(s, z, g.pad);
    } else if (z.height && !z.is_limit && !is_on(p, "keep_aspect_ratio")) {
        bool squares = p->rule == RULE_SQUARE && is_on(p, "do_pad");
        image_suggest_canvas(s, ORIGIN, z.height, z.width);
        if (image_suggest_fit(s, ORIGIN, squares ? FIT_LETTERBOX : FIT_STRETCH) && squares)
            image_suggest(s, ORIGIN, "anchor", "corner");
    } else if (z.height || z.shortest || z.longest || g.multiple || is_off(p, "do_resize")) {
        suggest_proportions(p, &g, s);
    }
}

static void suggest_filter(const processor *p, image_settings *s) {
    static const char *const pillows[] = {"nearest", "lanczos", "bilinear",
                                          "bicubic", "box",     "hamming"};
    const json_t *resample = json_object_get(p->keys, "resample");
    if (!json_is_number(resample)) return;
    const char *name = pillows[(size_t)json_number_value(resample)];
    image_suggest(s, ORIGIN, "filter",
                  p->skips_pixels && strcmp(name, "bilinear") == 0 ? "linear" : name);
}

/* EfficientNet's offset and second division fold into the mean and the std. */
static void suggest_samples(const processor *p, image_settings *s) {
    json_t *mean = json_object_get(p->keys, "image_mean"),
           *std = json_object_get(p->keys, "image_std");
    bool normalizes = !is_off(p, "do_normalize"), rescales = !is_off(p, "do_rescale");
    int divisions = json_is_null(std) ? 0 : normalizes + is_on(p, "include_top");
    double means[3], stds[3];
    for (size_t c = 0; c < 3; c++) {
        means[c] =
            (normalizes ? of_channel(mean, c) : 0) + (rescales && is_on(p, "rescale_offset"));
        stds[c] = pow(of_channel(std, c), divisions);
    }
    if (is_on(p, "do_flip_channel_order")) image_suggest(s, ORIGIN, "channels", "BGR");
    if (!rescales) image_suggest_number(s, ORIGIN, "scale", 1);
    image_suggest_json(s, ORIGIN, "scale", json_object_get(p->keys, "rescale_factor"));
    /* Where they are used as they are, `inspect` shows them as they were written. */
    if (normalizes && !is_on(p, "rescale_offset")) image_suggest_json(s, ORIGIN, "mean", mean);
    if (divisions == 1) image_suggest_json(s, ORIGIN, "std", std);
    if (!normalizes || !json_is_null(mean)) image_suggest_numbers(s, ORIGIN, "mean", means, 3);
    if (!normalizes || !json_is_null(std)) image_suggest_numbers(s, ORIGIN, "std", stds, 3);
}

bool hints_from_processor(json_t *file, const json_t *config, const char *path, image_settings *s,
                          error *err) {
    processor p = processor_from_file(file, config, path);
    bool ok = check_values(&p, err);
    if (ok) {
        suggest_geometry(&p, path, s);
        suggest_filter(&p, s);
        suggest_samples(&p, s);
    }
    json_decref(p.keys);
    return ok;
}
