#include "server/pull/catalogue.h"

#include <assert.h>
#include <stdlib.h>

#include "base/text.h"
#include "config/text_file.h"
#include "embedded/catalogue_json.h"
#include "server/client/url_parts.h"
#include "server/pull/names.h"
#include "server/pull/reference.h"

static bool check_source(const char *source, error *err) {
    if (url_is_web(source)) return true;
    if (!reference_is_hub(source))
        return error_set(err, ERR_INVALID, "'source' must start with https://, http:// or hf:");
    hub_reference reference;
    bool ok = reference_parse(source, &reference, err);
    reference_free(&reference);
    return ok;
}

static bool read_pipeline(json_t *object, catalogue_entry *out, error *err) {
    json_error_t problem;
    out->task = "ocr";
    return json_unpack_ex(object, &problem, JSON_STRICT, "{s:s, s?s, s?s, s:o}", "licence",
                          &out->licence, "task", &out->task, "summary", &out->summary, "settings",
                          &out->settings) == 0 ||
           error_set(err, ERR_INVALID,
                     "%s; a pipeline has licence and settings, and may have task and summary",
                     problem.text);
}

static json_t *ocr_of(const json_t *settings) {
    return json_object_get(settings, "ocr");
}

static bool read_entry(const char *name, json_t *object, catalogue_entry *out, error *err) {
    *out = (catalogue_entry){.name = name, .task = "tensors", .summary = ""};
    if (!name_suits_model(name))
        return error_set(err, ERR_INVALID,
                         "a name is made of letters, digits, '_', '-' and '.', starts with neither "
                         "of the last two, and is not a number");
    if (!json_object_get(object, "source") && ocr_of(json_object_get(object, "settings")))
        return read_pipeline(object, out, err);

    const char *sum;
    json_int_t size;
    int non_commercial = false, untried = false;
    json_error_t problem;
    if (json_unpack_ex(object, &problem, JSON_STRICT,
                       "{s:s, s:I, s:s, s:s, s?b, s?b, s?s, s?s, s?o}", "source", &out->source,
                       "size", &size, "sha256", &sum, "licence", &out->licence, "non_commercial",
                       &non_commercial, "untried", &untried, "task", &out->task, "summary",
                       &out->summary, "settings", &out->settings) != 0)
        return error_set(err, ERR_INVALID,
                         "%s; an entry has source, size, sha256 and licence, and may have "
                         "non_commercial, untried, task, summary and settings",
                         problem.text);
    out->size = (uint64_t)size;
    out->non_commercial = non_commercial;
    out->untried = untried;

    if (size <= 0) return error_set(err, ERR_INVALID, "'size' must be the number of bytes");
    if (!sha256_parse(bytes_of(sum), &out->sum))
        return error_set(err, ERR_INVALID, "'sha256' must be 64 hex digits");
    if (out->settings && !json_is_object(out->settings))
        return error_set(err, ERR_INVALID, "'settings' must be an object, as in inferd.json");
    return check_source(out->source, err);
}

static bool find_steps(const catalogue *c, catalogue_entry *pipeline, error *err) {
    const char *names[MOST_PULLED_STEPS] = {0};
    if (json_unpack(ocr_of(pipeline->settings), "{s:s, s:s, s?s}", "detector", &names[0],
                    "recognizer", &names[1], "direction", &names[2]) != 0)
        return error_set(err, ERR_INVALID, "'ocr' must name a detector and a recognizer");
    for (const catalogue_entry *e = c->entries; e < c->entries + c->count; e++) {
        for (size_t i = 0; e->source && i < COUNT_OF(names); i++) {
            if (!names[i] || strcmp(names[i], e->name) != 0) continue;
            pipeline->steps[pipeline->step_count++] = e;
            pipeline->size += e->size;
            pipeline->non_commercial |= e->non_commercial;
            pipeline->untried |= e->untried;
            names[i] = NULL;
            break;
        }
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i])
            return error_set(err, ERR_INVALID,
                             "each step must be another entry with a source, and '%s' is not",
                             names[i]);
    return true;
}

static bool add_file(json_t *root, const char *path, error *err) {
    json_t *own = text_file_read_json(path, err);
    bool ok = own && (json_object_update(root, own) == 0 ||
                      error_set(err, ERR_INVALID, "%s must be an object of models by name", path));
    json_decref(own);
    /* That kind is kept for a name that the catalogue lacks. */
    if (!ok) err->kind = ERR_INVALID;
    return ok;
}

bool catalogue_read(const char *own_file, catalogue *out, error *err) {
    *out = (catalogue){
        .root = json_loadb(catalogue_json, catalogue_json_size, JSON_REJECT_DUPLICATES, NULL)};
    assert(out->root);
    if (own_file && !add_file(out->root, own_file, err)) return false;

    const char *file = own_file ? own_file : "the catalogue";
    out->entries = xcalloc(json_object_size(out->root), sizeof *out->entries);
    for (void *at = json_object_iter(out->root); at; at = json_object_iter_next(out->root, at)) {
        const char *name = json_object_iter_key(at);
        if (!read_entry(name, json_object_iter_value(at), &out->entries[out->count++], err))
            return error_within(err, "%s: '%s'", file, name);
    }
    for (catalogue_entry *e = out->entries; e < out->entries + out->count; e++)
        if (!e->source && !find_steps(out, e, err))
            return error_within(err, "%s: '%s'", file, e->name);
    return true;
}

void catalogue_free(catalogue *c) {
    free(c->entries);
    json_decref(c->root);
    *c = (catalogue){0};
}

const catalogue_entry *catalogue_find(const catalogue *c, const char *name, error *err) {
    suggestion nearest = {.wrong = bytes_of(name)};
    for (const catalogue_entry *e = c->entries; e < c->entries + c->count; e++) {
        if (strcmp(e->name, name) == 0) return e;
        suggestion_offer(&nearest, e->name);
    }
    if (nearest.best && !strchr(name, '/'))
        error_format(err, ERR_NOT_FOUND, "the catalogue has no such model; did you mean '%s'?",
                     nearest.best);
    else
        error_format(err, ERR_NOT_FOUND,
                     "the catalogue has no such model; 'inferd pull' lists it, and "
                     "hf:OWNER/REPO names a model on Hugging Face");
    return NULL;
}
