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
static void suggest_canvas(image_settings *s, json_t *size) {
    bool keyed = json_is_object(size), listed = json_is_array(size);
    image_suggest_json(s, PROCESSOR, "height",
                       keyed    ? json_object_get(size, "height")
                       : listed ? json_array_get(size, 0)
                                : size);
    image_suggest_json(s, PROCESSOR, "width",
                       keyed    ? json_object_get(size, "width")
                       : listed ? json_array_get(size, 1)
                                : size);
}

/* ConvNeXt's way: below 384, enlarge and crop; from there on, stretch. */
static void suggest_crop_fraction(image_settings *s, double side, double fraction) {
    image_suggest_number(s, PROCESSOR, "height", side);
    image_suggest_number(s, PROCESSOR, "width", side);
    image_suggest(s, PROCESSOR, "fit", side < 384 ? "crop" : "stretch");
    if (side < 384)
        image_suggest_number(s, PROCESSOR, "crop_fraction", fraction > 0 ? fraction : 0.875);
}

static void read_geometry(const json_t *root, const char *kind, image_settings *s) {
    json_t *size = json_object_get(root, "size"), *crop = json_object_get(root, "crop_size");
    bool crops = crop && flag_at(root, "do_center_crop", true);
    bool by_fraction = json_object_get(root, "crop_pct") || MENTIONS(kind, "ConvNext");
    /* An old file's lone number is the short side for some classes, and both sides for the rest. */
    bool number_is_short = crops || by_fraction || json_object_get(root, "max_size") ||
                           MENTIONS(kind, "Detr", "Yolos");
    double shortest = json_is_number(size) ? number_is_short * json_number_value(size)
                                           : number_at(size, "shortest_edge");
    double longest = MAX(number_at(size, "longest_edge"), number_at(root, "max_size"));

    if (crops) {
        suggest_canvas(s, crop);
        image_suggest(s, PROCESSOR, "fit", "crop");
        image_suggest_number(s, PROCESSOR, "short_side",
                             shortest > 0 ? shortest : number_at(size, "height"));
    } else if (by_fraction && shortest > 0) {
        suggest_crop_fraction(s, shortest, number_at(root, "crop_pct"));
    } else if (shortest > 0 || longest > 0) {
        image_suggest(s, PROCESSOR, "fit", "keep");
        image_suggest_number(s, PROCESSOR, "short_side", shortest);
        image_suggest_number(s, PROCESSOR, "long_side", longest);
        if (MENTIONS(kind, "Yolos")) image_suggest_number(s, PROCESSOR, "multiple", 16);
    } else if (size) {
        suggest_canvas(s, size);
        image_suggest(s, PROCESSOR, "fit", "stretch");
    }
    image_suggest_json(s, PROCESSOR, "multiple", json_object_get(root, "size_divisor"));
    image_suggest_json(s, PROCESSOR, "multiple", json_object_get(root, "size_divisibility"));
}

static void read_processor(const json_t *root, image_settings *s) {
    static const char *const filters[] = {"nearest", "lanczos", "bilinear", "bicubic", "area"};
    const char *kind = text_at(root, "image_processor_type");
    if (flag_at(root, "do_resize", true))
        read_geometry(root, *kind ? kind : text_at(root, "feature_extractor_type"), s);

    const json_t *resample = json_object_get(root, "resample");
    if (json_is_integer(resample) && (size_t)json_integer_value(resample) < COUNT_OF(filters))
        image_suggest(s, PROCESSOR, "filter", filters[json_integer_value(resample)]);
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
    image_suggest_json(s, CONFIG, "height", json_array_get(size, 1));
    image_suggest_json(s, CONFIG, "width", json_array_get(size, 2));
    image_suggest(s, CONFIG, "fit",
                  MENTIONS(text_at(timm, "crop_mode"), "squash") ? "stretch" : "crop");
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
        if (name)
            line_list_set(labels, strtoul(json_object_iter_key(at), NULL, 10), bytes_of(name));
    }
}

static bool read_optional(const char *folder, const char *name, json_t **out, error *err) {
    char *path = path_join(folder, name);
    *out = text_file_read_json(path, err);
    free(path);
    return *out || err->kind == ERR_NOT_FOUND;
}

bool hints_from_hub(const char *folder, image_settings *s, line_list *labels, error *err) {
    json_t *processor = NULL, *config = NULL;
    bool ok = read_optional(folder, PROCESSOR, &processor, err) &&
              read_optional(folder, CONFIG, &config, err);
    if (ok && processor) read_processor(processor, s);
    if (ok && config) {
        const json_t *timm = json_object_get(config, "pretrained_cfg");
        if (timm) read_timm(timm, s);
        read_task(config, s);
        if (labels->count == 0) read_labels(json_object_get(config, "id2label"), labels);
    }
    json_decref(processor);
    json_decref(config);
    return ok;
}
