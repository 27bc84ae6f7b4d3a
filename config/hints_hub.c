#include <stdlib.h>

#include "base/file.h"
#include "config/hints_processor.h"
#include "config/hints_timm.h"
#include "config/hub_json.h"
#include "config/image_hints.h"

#define CONFIG "config.json"

static bool mentions_any(const char *text, const char *const *words) {
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

#define MENTIONS(text, ...) mentions_any(text, (const char *const[]){__VA_ARGS__, NULL})

/* Its first files have the keys at the top, and transformers' wrapper may keep a copy. */
static const json_t *find_timm(const hub_files *files) {
    const json_t *timm = json_object_get(files->config, "pretrained_cfg");
    if (json_is_object(timm)) return timm;
    if (json_object_get(files->config, "architecture") &&
        json_object_get(files->config, "input_size"))
        return files->config;
    return json_object_get(files->processor, "data_config");
}

/* Only a hint: a backbone is often exported from a classifier's folder, so see recipe_outputs.c. */
static void read_task(const json_t *root, image_settings *s) {
    const char *architecture = hub_architecture(root);
    if (MENTIONS(architecture, "ForImageClassification")) {
        image_suggest(s, CONFIG, "task", "classify");
        const char *problem = hub_text(root, "problem_type");
        if (MENTIONS(problem, "multi_label")) image_suggest(s, CONFIG, "activation", "sigmoid");
        if (MENTIONS(problem, "regression")) image_suggest(s, CONFIG, "activation", "none");
    } else if (MENTIONS(architecture, "ForObjectDetection")) {
        const char *type = hub_text(root, "model_type");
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

static void read_timm_labels(const json_t *names, line_list *labels) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name) line_list_set(labels, i, bytes_of(name));
    }
}

static bool read_optional(const char *folder, const char *name, json_t **out, error *err) {
    char *path = path_join(folder, name);
    *out = text_file_read_json(path, err);
    free(path);
    return *out || err->kind == ERR_NOT_FOUND;
}

/* A processor that has a tokenizer too is saved as one file, with the image's part inside. */
static bool read_processor(const char *folder, hub_files *out, error *err) {
    const char *name = PROCESSOR_FILE;
    json_t *whole = NULL;
    if (!read_optional(folder, name, &out->processor, err)) return false;
    if (!out->processor && !read_optional(folder, name = "processor_config.json", &whole, err))
        return false;
    if (whole) out->processor = json_incref(json_object_get(whole, "image_processor"));
    json_decref(whole);
    out->processor_path = path_join(folder, name);
    return !out->processor || json_is_object(out->processor) ||
           error_set(err, ERR_INVALID, "%s must hold a JSON object", out->processor_path);
}

void hub_files_read(const char *folder, hub_files *out) {
    error err;
    if (!read_processor(folder, out, &err) || !read_optional(folder, CONFIG, &out->config, &err))
        out->problem = err;
}

void hub_files_free(hub_files *files) {
    json_decref(files->processor);
    json_decref(files->config);
    free(files->processor_path);
    *files = (hub_files){0};
}

bool hints_from_hub(const hub_files *files, image_settings *s, line_list *labels, error *err) {
    if (files->problem.kind != ERR_NONE) {
        *err = files->problem;
        return false;
    }
    const json_t *timm = find_timm(files);
    if (files->processor && !json_object_get(files->processor, "data_config") &&
        !hints_from_processor(files->processor, files->config, files->processor_path, s, err))
        return false;
    if (timm && !hints_from_timm(timm, s, err)) return false;
    if (!files->config) return true;
    read_task(files->config, s);
    if (labels->count == 0) read_labels(json_object_get(files->config, "id2label"), labels);
    if (labels->count == 0) read_timm_labels(json_object_get(files->config, "label_names"), labels);
    return true;
}
