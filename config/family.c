#include "config/family.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "config/hub_json.h"

static void suggest_one(image_settings *s, const char *key, const char *text) {
    /* A photo that is to keep its proportions has no use for the family's canvas. */
    bool is_free = s->fit == FIT_KEEP || s->fit == FIT_PAD;
    if (is_free && (strcmp(key, "width") == 0 || strcmp(key, "height") == 0)) return;
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    if (value)
        image_suggest_json(s, FAMILY, key, value);
    else
        image_suggest(s, FAMILY, key, text);
    json_decref(value);
}

void family_suggest(image_settings *s, const char *settings) {
    for (bytes word; take_word(&settings, " ", &word);) {
        char *key = xstrndup(word.data, word.size), *value = key;
        strsep(&value, "=");
        suggest_one(s, key, value);
        free(key);
    }
}

const char *evidence_metadata(const evidence *e, const char *key) {
    const char *value = pairs_find(e->metadata, bytes_of(key));
    return value ? value : "";
}

const char *evidence_config(const evidence *e, const char *key) {
    return hub_text(e->config, key);
}

bool evidence_is_ultralytics(const evidence *e, const char *task) {
    const char *given = evidence_metadata(e, "task");
    /* Tools that convert its models may drop the author, and its first exports had no task. */
    return (strstr(evidence_metadata(e, "author"), "Ultralytics") ||
            (*evidence_metadata(e, "names") &&
             (*evidence_metadata(e, "imgsz") || (*given && *evidence_metadata(e, "stride"))))) &&
           strcmp(*given ? given : "detect", task) == 0;
}

size_t evidence_find_output(const evidence *e, const char *name) {
    size_t size = strlen(name);
    for (size_t i = 0; i < e->outputs->count; i++) {
        if (e->outputs->items[i].type == TYPE_BYTES) continue;
        const char *own = e->outputs->items[i].name;
        if (strncmp(own, name, size) == 0 && (!own[size] || strcmp(own + size, ":0") == 0))
            return i;
    }
    return NO_TENSOR;
}

const tensor_spec *evidence_output(const evidence *e, const char *name) {
    size_t place = evidence_find_output(e, name);
    return place == NO_TENSOR ? NULL : &e->outputs->items[place];
}

const tensor_spec *evidence_main_output(const evidence *e) {
    const tensor_spec *spec = e->settings->output     ? evidence_output(e, e->settings->output)
                              : e->outputs->count > 0 ? e->outputs->items
                                                      : NULL;
    return spec && datatype_is_float(spec->type) ? spec : NULL;
}

bool evidence_fills_grid(const evidence *e, int64_t rows, int64_t each) {
    return rows > 0 && rows % each == 0 &&
           levels_with((uint64_t)(rows / each), e->settings->width, e->settings->height) > 0;
}

bool evidence_needs_normalization(const evidence *e) {
    return !e->knows_normalization && !operators_include(e->operators, "Sub");
}

match evidence_of_shapes(const evidence *e, image_task task) {
    return e->settings->task == task ? BY_OPERATORS : BY_SHAPES;
}

bool output_is_named(const tensor_spec *output, const char *words) {
    for (bytes word; take_word(&words, " ", &word);)
        for (const char *at = output->name; *at; at++)
            if (strncasecmp(at, word.data, word.size) == 0) return true;
    return false;
}

bool family_take_main_output(const evidence *e, recipe *r, error *err) {
    const tensor_spec *spec = evidence_main_output(e);
    if (!spec) return error_set(err, ERR_INVALID, "it has no output of floats for its boxes");
    r->output = (size_t)(spec - e->outputs->items);
    return true;
}

bool family_take_part(const evidence *e, recipe *r, detector_part part, size_t level,
                      const char *name, error *err) {
    size_t place = evidence_find_output(e, name);
    if (place == NO_TENSOR) return error_set(err, ERR_INVALID, "it has no output '%s'", name);
    r->detector.parts[part][level] = place;
    if (part == PART_SCORES && level == 0) r->output = place;
    return true;
}

bool family_take_prototypes(const evidence *e, recipe *r) {
    for (size_t i = 0; i < e->outputs->count; i++) {
        const tensor_spec *spec = &e->outputs->items[i];
        if (i == r->output || spec->shape.rank != 4 || !datatype_is_float(spec->type)) continue;
        r->detector.parts[PART_MASKS][0] = i;
        return true;
    }
    return false;
}
