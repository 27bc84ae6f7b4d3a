#include "config/text_folder.h"

#include <stdlib.h>

#include "base/file.h"
#include "config/hub_json.h"
#include "config/text_file.h"

/* As many as NAME/1/onnx/model.onnx has. */
enum { MOST_FOLDERS = 3 };

static const struct json_file {
    const char *name;
    size_t at;
    json_type type;
} json_files[] = {
    {MODEL_CONFIG, offsetof(text_folder, config), JSON_OBJECT},
    {TOKENIZER_CONFIG, offsetof(text_folder, tokenizer_config), JSON_OBJECT},
    {"special_tokens_map.json", offsetof(text_folder, special_tokens), JSON_OBJECT},
    {MODULES_FILE, offsetof(text_folder, modules), JSON_ARRAY},
    {PROMPTS_FILE, offsetof(text_folder, prompts), JSON_OBJECT},
};

/* sentence-transformers once named this file after the architecture, and reads the first of them.
 */
static const char *const encoder_names[] = {
    "sentence_bert_config.json",       "sentence_roberta_config.json",
    "sentence_distilbert_config.json", "sentence_camembert_config.json",
    "sentence_albert_config.json",     "sentence_xlm-roberta_config.json",
    "sentence_xlnet_config.json",
};

/* The nearest to the graph first. */
typedef struct search_path {
    char *folders[MOST_FOLDERS];
    size_t count;
} search_path;

/* The caller frees it. NULL if what lies there is not this model's. */
static char *outer_folder(const char *inner, bool may_be_version) {
    char *real = realpath(inner, NULL);
    const char *name = real ? path_name(real) : "";
    bool is_version = may_be_version && *name && !name[strspn(name, "0123456789")];
    char *above = is_version || strcmp(name, "onnx") == 0 ? path_folder(real) : NULL;
    free(real);
    return above;
}

static search_path search_open(const char *graph, const char *folder) {
    search_path s = {{path_folder(graph)}, 1};
    for (; folder && s.count < MOST_FOLDERS && strlen(s.folders[s.count - 1]) > strlen(folder);
         s.count++)
        s.folders[s.count] = path_folder(s.folders[s.count - 1]);
    while (s.count < MOST_FOLDERS &&
           (s.folders[s.count] = outer_folder(s.folders[s.count - 1], !folder)))
        s.count++;
    return s;
}

static void search_close(search_path *s) {
    while (s->count > 0)
        free(s->folders[--s->count]);
}

/* The caller frees the path, which is NULL if there is no such file. */
static char *find(const search_path *s, const char *name) {
    for (size_t i = 0; i < s->count; i++) {
        char *path = path_join(s->folders[i], name);
        if (path_is_file(path)) return path;
        free(path);
    }
    return NULL;
}

static bool read_json(const search_path *s, const char *name, json_type type, json_t **out,
                      error *err) {
    char *path = find(s, name);
    bool ok =
        !path ||
        ((*out = text_file_read_python_json(path, err)) &&
         (json_typeof(*out) == type || error_set(err, ERR_INVALID, "%s must hold a JSON %s", path,
                                                 type == JSON_ARRAY ? "array" : "object")));
    free(path);
    return ok;
}

const char *text_folder_json_name(size_t index) {
    if (index < COUNT_OF(json_files)) return json_files[index].name;
    index -= COUNT_OF(json_files);
    return index < COUNT_OF(encoder_names) ? encoder_names[index] : NULL;
}

char *text_folder_pooling_file(const json_t *modules) {
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const json_t *module = json_array_get(modules, i);
        const char *path = hub_text(module, "path");
        if (strcmp(text_folder_module_type(module), "Pooling") == 0 && *path && !strstr(path, ".."))
            return path_join(path, "config.json");
    }
    return xstrdup(POOLING_CONFIG);
}

static bool read_all(const search_path *s, text_folder *out, error *err) {
    for (const struct json_file *f = json_files; f < json_files + COUNT_OF(json_files); f++)
        if (!read_json(s, f->name, f->type, (json_t **)((char *)out + f->at), err)) return false;
    for (size_t i = 0; i < COUNT_OF(encoder_names) && !out->encoder; i++) {
        out->encoder_name = encoder_names[i];
        if (!read_json(s, out->encoder_name, JSON_OBJECT, &out->encoder, err)) return false;
    }
    char *name = text_folder_pooling_file(out->modules);
    bool ok = read_json(s, name, JSON_OBJECT, &out->pooling, err);
    free(name);
    return ok;
}

static const char *find_other_vocabulary(const search_path *s) {
    static const char *const names[] = {"vocab.txt", "vocab.json", "spiece.model",
                                        "sentencepiece.bpe.model", "tokenizer.model"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = find(s, names[i]);
        bool is_there = path;
        free(path);
        if (is_there) return names[i];
    }
    return NULL;
}

void text_folder_read(const char *graph, const char *folder, text_folder *out) {
    search_path s = search_open(graph, folder);
    error err;
    if (!(out->tokenizer = find(&s, TOKENIZER_FILE)))
        out->other_vocabulary = find_other_vocabulary(&s);
    else if (!read_all(&s, out, &err))
        out->problem = err;
    search_close(&s);
}

void text_folder_free(text_folder *f) {
    for (size_t i = 0; i < COUNT_OF(json_files); i++)
        json_decref(*(json_t **)((char *)f + json_files[i].at));
    json_decref(f->encoder);
    json_decref(f->pooling);
    free(f->tokenizer);
    *f = (text_folder){0};
}

static void visit_if_found(const search_path *s, const char *name, text_file_visitor *visit,
                           void *context) {
    char *path = find(s, name);
    if (path) visit(path, name, context);
    free(path);
}

void text_folder_visit(const char *graph, const char *folder, text_file_visitor *visit,
                       void *context) {
    search_path s = search_open(graph, folder);
    char *tokenizer = find(&s, TOKENIZER_FILE);
    if (tokenizer) {
        json_t *modules = NULL;
        read_json(&s, MODULES_FILE, JSON_ARRAY, &modules, &(error){0});
        char *pooling = text_folder_pooling_file(modules);
        visit(tokenizer, TOKENIZER_FILE, context);
        for (size_t i = 0; text_folder_json_name(i); i++)
            visit_if_found(&s, text_folder_json_name(i), visit, context);
        visit_if_found(&s, pooling, visit, context);
        free(pooling);
        json_decref(modules);
    }
    free(tokenizer);
    search_close(&s);
}

const char *text_folder_module_type(const json_t *module) {
    const char *type = hub_text(module, "type"), *dot = strrchr(type, '.');
    return dot ? dot + 1 : type;
}

const char *text_folder_pad_token(const text_folder *f) {
    const json_t *pad = json_object_get(f->tokenizer_config, "pad_token");
    if (!pad) pad = json_object_get(f->special_tokens, "pad_token");
    return json_string_value(json_is_object(pad) ? json_object_get(pad, "content") : pad);
}

/* For "no limit", transformers writes 1e30. */
uint32_t text_folder_count(const json_t *file, const char *key) {
    double number = json_number_value(json_object_get(file, key));
    return number >= 1 && number <= INT32_MAX ? (uint32_t)number : 0;
}

bool text_folder_is_for(const text_folder *f, const char *purpose) {
    return strstr(hub_architecture(f->config), purpose);
}
