#include "config/setting.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "config/text_file.h"

static void *field_of(const setting *s, void *target) {
    return (char *)target + s->at;
}

const setting *setting_find(const setting *table, bytes name) {
    for (const setting *s = table; s->name; s++) {
        suggestion same = {.wrong = name};
        if (strlen(s->name) == name.size) suggestion_offer(&same, s->name);
        if (same.best && same.distance == 0) return s;
    }
    return NULL;
}

bool setting_fail_unknown(const setting *table, const char *noun, const char *prefix, bytes name,
                          error *err) {
    suggestion nearest = {.wrong = name};
    for (const setting *s = table; s->name; s++)
        suggestion_offer(&nearest, s->name);
    if (!nearest.best)
        return error_set(err, ERR_INVALID, "unknown %s '%s%.*s'", noun, prefix, BYTES_ARG(name));
    return error_set(err, ERR_INVALID, "unknown %s '%s%.*s'; did you mean '%s%s'?", noun, prefix,
                     BYTES_ARG(name), prefix, nearest.best);
}

/* The place of `text` in "a|b|c", or -1. */
static int find_word(const char *words, const char *text) {
    for (int index = 0;; index++) {
        size_t size = strcspn(words, "|");
        if (size == strlen(text) && strncasecmp(words, text, size) == 0) return index;
        if (words[size] == '\0') return -1;
        words += size + 1;
    }
}

static int find_truth(const char *text) {
    int index = find_word("false|true|off|on|no|yes|0|1", text);
    return index < 0 ? -1 : index % 2;
}

static bool parse_choice(const setting *s, const char *text, unsigned *out, error *err) {
    int index = find_word(s->choices, text), truth = find_truth(text);
    if (index < 0 && truth >= 0) index = find_word(s->choices, truth ? "on" : "off");
    if (index < 0) return error_set(err, ERR_INVALID, "'%s' is not one of %s", text, s->choices);
    *out = (unsigned)index;
    return true;
}

/* What one of `unit` is worth, or 0. */
static double unit_value(setting_type type, const char *unit) {
    static const struct {
        setting_type type;
        const char *spellings;
        double value;
    } units[] = {
        {SETTING_COUNT, "", 1},
        {SETTING_SIZE, "|B", 1},
        {SETTING_SIZE, "k|kB", 1e3},
        {SETTING_SIZE, "M|MB|MP|million", 1e6},
        {SETTING_SIZE, "G|GB|billion", 1e9},
        {SETTING_SIZE, "Ki|KiB", KIB},
        {SETTING_SIZE, "Mi|MiB", MIB},
        {SETTING_SIZE, "Gi|GiB", GIB},
        {SETTING_SECONDS, "ms", MILLISECOND},
        {SETTING_SECONDS, "|s", SECOND},
        {SETTING_SECONDS, "m|min", 60 * SECOND},
        {SETTING_SECONDS, "h", 3600 * SECOND},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].type == type && find_word(units[i].spellings, unit) >= 0)
            return units[i].value;
    return 0;
}

static bool parse_quantity(const setting *s, const char *text, uint64_t *out, error *err) {
    char *unit;
    double number = strtod(text, &unit), worth = unit_value(s->type, unit + (*unit == ' '));
    bool fractional = s->type == SETTING_COUNT && number != floor(number);
    if (!(isdigit((unsigned char)*text) || *text == '.') || worth == 0 || fractional)
        return error_set(err, ERR_INVALID, "'%s' is not %s", text,
                         s->type == SETTING_COUNT  ? "a whole number"
                         : s->type == SETTING_SIZE ? "a size, such as 1000000, 64MiB or 2G"
                                                   : "a time, such as 30, 1.5s or 200ms");

    double value = round(number * worth), shown = s->type == SETTING_SECONDS ? SECOND : 1;
    double most = s->max ? (double)s->max : 1e18;
    if (value < (double)s->min)
        return error_set(err, ERR_INVALID, "'%s' is below the minimum, %g", text,
                         (double)s->min / shown);
    if (value > most)
        return error_set(err, ERR_INVALID, "'%s' is above the maximum, %.12g", text, most / shown);
    *out = (uint64_t)value;
    return true;
}

static size_t key_size(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_' || text[size] == '.')
        size++;
    return text[size] == '=' ? size : 0;
}

/* A value may hold commas, so only one that is followed by a key ends it. */
static bool parse_pairs(const char *text, pair_list *out, error *err) {
    for (const char *end; *text; text = end + (*end == ',')) {
        bytes key = {text, key_size(text)};
        if (key.size == 0) return error_set(err, ERR_INVALID, "'%s' is not KEY=VALUE", text);
        const char *value = text + key.size + 1;
        for (end = value; *end && (*end != ',' || key_size(end + 1) == 0);)
            end++;
        pairs_set(out, key, (bytes){value, (size_t)(end - value)});
    }
    return true;
}

static bool parse_number(const char *text, number_list *out, error *err) {
    char *end;
    *out = (number_list){1, {strtod(text, &end)}};
    return (end > text && !*end && isfinite(out->values[0])) ||
           error_set(err, ERR_INVALID, "'%s' is not a number", text);
}

bool setting_parse(const setting *s, const char *text, void *target, error *err) {
    void *field = field_of(s, target);
    switch (s->type) {
        case SETTING_TEXT:
            free(*(char **)field);
            *(char **)field = xstrdup(text);
            return true;
        case SETTING_LIST: {
            char *old = *(char **)field;
            *(char **)field = xasprintf("%s%s%s", old ? old : "", old ? "," : "", text);
            free(old);
            return true;
        }
        case SETTING_SWITCH:
            *(bool *)field = find_truth(text) > 0;
            return find_truth(text) >= 0 ||
                   error_set(err, ERR_INVALID, "'%s' is not true or false", text);
        case SETTING_CHOICE: return parse_choice(s, text, field, err);
        case SETTING_NUMBERS: return parse_number(text, field, err);
        case SETTING_PAIRS: return parse_pairs(text, field, err);
        default: return parse_quantity(s, text, field, err);
    }
}

static bool read_numbers(const setting *s, const json_t *value, number_list *out, error *err) {
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    bool ok = count == 1 || count == s->max;
    for (size_t i = 0; ok && i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        ok = json_is_number(item);
        out->values[i] = json_number_value(item);
    }
    out->count = count;
    if (ok) return true;
    if (s->max == 1) return error_set(err, ERR_INVALID, "it must be a number");
    return error_set(err, ERR_INVALID, "it must be a number or an array of %" PRIu64, s->max);
}

static void read_pairs(json_t *object, pair_list *out) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *value = json_object_iter_value(at);
        char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
        const char *text = json_is_string(value)    ? json_string_value(value)
                           : json_is_boolean(value) ? (json_is_true(value) ? "1" : "0")
                                                    : dumped;
        if (text && !json_is_null(value))
            pairs_set(out, bytes_of(json_object_iter_key(at)), bytes_of(text));
        free(dumped);
    }
}

static bool is_empty_as_php_writes(const json_t *object) {
    return json_is_array(object) && json_array_size(object) == 0;
}

bool setting_read(const setting *s, json_t *value, void *target, error *err) {
    if (json_is_null(value) || (s->type == SETTING_PAIRS && is_empty_as_php_writes(value)))
        return true;
    if (s->type == SETTING_OBJECT) {
        json_decref(*(json_t **)field_of(s, target));
        *(json_t **)field_of(s, target) = json_incref(value);
        return true;
    }
    if (s->type == SETTING_NUMBERS) return read_numbers(s, value, field_of(s, target), err);
    if (s->type == SETTING_PAIRS && json_is_object(value)) {
        read_pairs(value, field_of(s, target));
        return true;
    }
    if (json_is_string(value)) return setting_parse(s, json_string_value(value), target, err);
    if (s->type == SETTING_TEXT || s->type == SETTING_LIST)
        return error_set(err, ERR_INVALID, "it must be a string");

    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    bool ok = setting_parse(s, text ? text : "", target, err);
    free(text);
    return ok;
}

bool settings_read_object(const setting *table, json_t *object, void *target, error *err) {
    if (is_empty_as_php_writes(object)) return true;
    if (!json_is_object(object)) return error_set(err, ERR_INVALID, "it must be a JSON object");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        const setting *s = setting_find(table, bytes_of(key));
        if (!s) return setting_fail_unknown(table, "key", "", bytes_of(key), err);
        if (!setting_read(s, json_object_iter_value(at), target, err))
            return error_within(err, "'%s'", key);
    }
    return true;
}

bool settings_read_file(const setting *table, const char *path, void *target, error *err) {
    json_t *root = text_file_read_json(path, err);
    bool ok =
        root && (settings_read_object(table, root, target, err) || error_within(err, "%s", path));
    json_decref(root);
    return ok;
}

void settings_set_fallbacks(const setting *table, void *target) {
    for (const setting *s = table; s->name; s++) {
        error err;
        bool ok = !s->fallback || setting_parse(s, s->fallback, target, &err);
        assert(ok);
    }
}

void settings_free(const setting *table, void *target) {
    for (const setting *s = table; s->name; s++) {
        if (s->type == SETTING_OBJECT) json_decref(*(json_t **)field_of(s, target));
        if (s->type == SETTING_PAIRS) pairs_free(field_of(s, target));
        if (s->type != SETTING_TEXT && s->type != SETTING_LIST) continue;
        free(*(char **)field_of(s, target));
        *(char **)field_of(s, target) = NULL;
    }
}
