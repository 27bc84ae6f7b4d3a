#include <stdlib.h>

#include "base/file.h"
#include "config/image_hints.h"

#define PROCESSOR "preprocessor_config.json"
#define CONFIG "config.json"

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static bool flag_at(const json_t *object, const char *key, bool fallback) {
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

static bool mentions_any(const char *text, const char *const *words) {
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

#define MENTIONS(text, ...) mentions_any(text, (const char *const[]){__VA_ARGS__, NULL})

/* 224, [224, 224] or {"height": 224, "width": 224}. */
static double side_of(const json_t *size, bool width) {
    return json_number_value(json_is_object(size)
                                 ? json_object_get(size, width ? "width" : "height")
                             : json_is_array(size) ? json_array_get(size, width)
                                                   : size);
}

/* Whether it is taken. If it is not, neither are its details. */
static bool suggest_fit(image_settings *s, const char *origin, const char *name, image_fit fit) {
    image_suggest(s, origin, "fit", name);
    return s->fit == fit;
}

/* Resize, and cut out the centre. As a fraction, the margin also suits a graph of another size. */
static void read_crop(image_settings *s, const json_t *crop, const json_t *size, double shortest) {
    double height = side_of(crop, false), width = side_of(crop, true);
    image_suggest_canvas(s, PROCESSOR, height, width);
    if (shortest > 0) {
        if (!suggest_fit(s, PROCESSOR, "crop", FIT_CROP)) return;
        if (height == width)
            image_suggest_number(s, PROCESSOR, "crop_fraction", height / shortest);
        else
            image_suggest_number(s, PROCESSOR, "short_side", shortest);
    } else if (!image_origin(s, "fit")) {
        image_suggest(s, PROCESSOR, "fit", "stretch");
        if (side_of(size, false) > 0)
            image_suggest_number(s, PROCESSOR, "crop_fraction", height / side_of(size, false));
    }
}

/* ConvNeXt's way: below 384, enlarge and crop; from there on, stretch. */
static void read_crop_fraction(image_settings *s, double side, double fraction) {
    image_suggest_canvas(s, PROCESSOR, side, side);
    if (side >= 384)
        image_suggest(s, PROCESSOR, "fit", "stretch");
    else if (suggest_fit(s, PROCESSOR, "crop", FIT_CROP))
        image_suggest_number(s, PROCESSOR, "crop_fraction", fraction > 0 ? fraction : 0.875);
}

static void read_geometry(const json_t *root, const char *kind, image_settings *s) {
    const json_t *size = json_object_get(root, "size"), *crop = json_object_get(root, "crop_size");
    bool crops = side_of(crop, false) > 0 && flag_at(root, "do_center_crop", true);
    bool by_fraction = number_at(root, "crop_pct") > 0 || MENTIONS(kind, "ConvNext");
    /* An old file's lone number is the short side for some classes, and both sides for the rest. */
    bool number_is_short = (crops && !MENTIONS(kind, "DeiT", "Beit")) || by_fraction ||
                           number_at(root, "max_size") > 0 || MENTIONS(kind, "Detr", "Yolos");
    double shortest = json_is_number(size) ? number_is_short * json_number_value(size)
                                           : number_at(size, "shortest_edge");
    double longest = MAX(number_at(size, "longest_edge"), number_at(root, "max_size"));

    if (crops) {
        read_crop(s, crop, size, shortest);
    } else if (by_fraction && shortest > 0) {
        read_crop_fraction(s, shortest, number_at(root, "crop_pct"));
    } else if (shortest > 0 || longest > 0) {
        /* A graph that fixes both sides can only be stretched to. */
        if ((s->width && s->height) || !suggest_fit(s, PROCESSOR, "keep", FIT_KEEP)) return;
        image_suggest_number(s, PROCESSOR, "short_side", shortest);
        image_suggest_number(s, PROCESSOR, "long_side", longest);
        if (MENTIONS(kind, "Yolos")) image_suggest_number(s, PROCESSOR, "multiple", 16);
    } else if (side_of(size, false) > 0) {
        image_suggest_canvas(s, PROCESSOR, side_of(size, false), side_of(size, true));
        image_suggest(s, PROCESSOR, "fit", "stretch");
    }
    image_suggest_json(s, PROCESSOR, "multiple", json_object_get(root, "size_divisor"));
    image_suggest_json(s, PROCESSOR, "multiple", json_object_get(root, "size_divisibility"));
}

static bool holds_only_numbers(json_t *value) {
    bool ok = json_is_number(value) || json_is_array(value) || json_is_object(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        ok &= json_is_number(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        ok &=
            json_is_number(json_object_iter_value(at)) || json_is_null(json_object_iter_value(at));
    return ok;
}

/* Passing over one of these would feed the model wrongly, with no sign of it. */
static bool check_processor(const json_t *root, error *err) {
    static const char *const keys[] = {"size",       "crop_size", "crop_pct",      "max_size",
                                       "image_mean", "image_std", "rescale_factor"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(root, keys[i]);
        if (value && !json_is_null(value) && !holds_only_numbers(value))
            return error_set(err, ERR_INVALID, "'%s' in its " PROCESSOR " must hold only numbers",
                             keys[i]);
    }
    return true;
}

static void read_processor(const json_t *root, image_settings *s) {
    static const char *const filters[] = {"nearest", "lanczos", "bilinear", "bicubic", "area"};
    const char *kind = text_at(root, "image_processor_type");
    if (flag_at(root, "do_resize", true))
        read_geometry(root, *kind ? kind : text_at(root, "feature_extractor_type"), s);

    const json_t *resample = json_object_get(root, "resample");
    for (size_t i = 0; json_is_number(resample) && i < COUNT_OF(filters); i++)
        if (json_number_value(resample) == (double)i)
            image_suggest(s, PROCESSOR, "filter", filters[i]);
    if (flag_at(root, "do_flip_channel_order", false))
        image_suggest(s, PROCESSOR, "channels", "BGR");
    if (!flag_at(root, "do_rescale", true)) image_suggest_number(s, PROCESSOR, "scale", 1);
    image_suggest_json(s, PROCESSOR, "scale", json_object_get(root, "rescale_factor"));
    if (flag_at(root, "do_normalize", true)) {
        image_suggest_json(s, PROCESSOR, "mean", json_object_get(root, "image_mean"));
        image_suggest_json(s, PROCESSOR, "std", json_object_get(root, "image_std"));
    }
}

static void read_timm(const json_t *timm, image_settings *s) {
    const json_t *size = json_object_get(timm, "input_size");
    bool squashes = MENTIONS(text_at(timm, "crop_mode"), "squash");
    image_suggest_canvas(s, CONFIG, json_number_value(json_array_get(size, 1)),
                         json_number_value(json_array_get(size, 2)));
    if (squashes ? suggest_fit(s, CONFIG, "stretch", FIT_STRETCH)
                 : suggest_fit(s, CONFIG, "crop", FIT_CROP))
        image_suggest_json(s, CONFIG, "crop_fraction", json_object_get(timm, "crop_pct"));
    image_suggest_json(s, CONFIG, "filter", json_object_get(timm, "interpolation"));
    image_suggest_json(s, CONFIG, "mean", json_object_get(timm, "mean"));
    image_suggest_json(s, CONFIG, "std", json_object_get(timm, "std"));
}

/* Only a hint: a backbone is often exported from a classifier's folder, so see recipe.c. */
static void read_task(const json_t *root, image_settings *s) {
    const char *architecture =
        json_string_value(json_array_get(json_object_get(root, "architectures"), 0));
    if (!architecture) return;
    if (MENTIONS(architecture, "ForImageClassification")) {
        image_suggest(s, CONFIG, "task", "classify");
        if (MENTIONS(text_at(root, "problem_type"), "multi_label"))
            image_suggest(s, CONFIG, "activation", "sigmoid");
    } else if (MENTIONS(architecture, "ForObjectDetection")) {
        const char *type = text_at(root, "model_type");
        bool plain = strcmp(type, "detr") == 0 || MENTIONS(type, "yolos", "table");
        image_suggest(s, CONFIG, "task", "detect");
        if (*type) image_suggest(s, CONFIG, "activation", plain ? "softmax" : "sigmoid");
    } else if (MENTIONS(architecture, "ForSemanticSegmentation") &&
               json_object_size(json_object_get(root, "id2label")) > 2) {
        image_suggest(s, CONFIG, "task", "segment");
    }
}

static void read_labels(json_t *names, line_list *labels) {
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_string_value(json_object_iter_value(at));
        const char *key = json_object_iter_key(at);
        char *end;
        size_t index = strtoul(key, &end, 10);
        if (name && end != key && !*end) line_list_set(labels, index, bytes_of(name));
    }
}

static bool read_optional(const char *folder, const char *name, json_t **out, error *err) {
    char *path = path_join(folder, name);
    *out = text_file_read_json(path, err);
    free(path);
    return *out || err->kind == ERR_NOT_FOUND;
}

void hub_files_read(const char *folder, hub_files *out) {
    error err;
    if (!read_optional(folder, PROCESSOR, &out->processor, &err) ||
        !check_processor(out->processor, &err) ||
        !read_optional(folder, CONFIG, &out->config, &err))
        out->problem = err;
}

void hub_files_free(hub_files *files) {
    json_decref(files->processor);
    json_decref(files->config);
    *files = (hub_files){0};
}

bool hints_from_hub(const hub_files *files, image_settings *s, line_list *labels, error *err) {
    if (files->problem.kind != ERR_NONE) {
        *err = files->problem;
        return false;
    }
    if (files->processor) read_processor(files->processor, s);
    if (!files->config) return true;
    const json_t *timm = json_object_get(files->config, "pretrained_cfg");
    if (json_is_object(timm)) read_timm(timm, s);
    read_task(files->config, s);
    if (labels->count == 0) read_labels(json_object_get(files->config, "id2label"), labels);
    return true;
}
