#include "config/fields.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#include "base/clock.h"

/* People write the largest number that they can for "never". */
#define LONGEST_TIME (UINT64_MAX / 4)
/* No field can have this name. */
#define OPENED "#"

void fields_fail(fields *f, const char *format, ...) {
    if (f->failed) return;
    f->failed = true;
    f->err->kind = ERR_INVALID;
    va_list args;
    va_start(args, format);
    vsnprintf(f->err->text, sizeof f->err->text, format, args);
    va_end(args);
}

void field_drop(fields *f, json_t *group, const char *key) {
    json_array_append(f->taken, json_object_get(group, key));
    json_object_del(group, key);
}

static const char *text_of(fields *f, const char *key, const json_t *value) {
    if (value && !json_is_string(value))
        fields_fail(f, "'%s' must be a plain value, with no braces", key);
    return json_string_value(value);
}

bool field_text(fields *f, json_t *group, const char *key, const char **out) {
    json_t *values = json_object_get(group, key);
    const char *text = text_of(f, key, json_array_get(values, 0));
    if (json_array_size(values) > 1) fields_fail(f, "'%s' is given more than once", key);
    field_drop(f, group, key);
    if (text) *out = text;
    return text;
}

static bool parse_integer(fields *f, const char *key, const char *text, int64_t *out) {
    char *end;
    *out = strtoll(text, &end, 10);
    if (end == text || *end) fields_fail(f, "'%s' must be a whole number, not '%s'", key, text);
    return !f->failed;
}

bool field_integer(fields *f, json_t *group, const char *key, int64_t *out) {
    const char *text;
    return field_text(f, group, key, &text) && parse_integer(f, key, text, out);
}

bool field_count(fields *f, json_t *group, const char *key, uint64_t most, uint64_t *out) {
    int64_t value;
    if (!field_integer(f, group, key, &value)) return false;
    if (value < 0 || (uint64_t)value > most)
        fields_fail(f, "'%s' must be from 0 to %" PRIu64, key, most);
    if (!f->failed) *out = (uint64_t)value;
    return !f->failed;
}

uint64_t field_microseconds(fields *f, json_t *group, const char *key) {
    uint64_t count = 0;
    field_count(f, group, key, INT64_MAX, &count);
    return MIN(count, LONGEST_TIME / MICROSECOND) * MICROSECOND;
}

bool field_flag(fields *f, json_t *group, const char *key) {
    const char *text;
    if (!field_text(f, group, key, &text)) return false;
    bool is_true = words_include("true True TRUE t T 1", bytes_of(text));
    if (!is_true && !words_include("false False FALSE f F 0", bytes_of(text)))
        fields_fail(f, "'%s' must be true or false, not '%s'", key, text);
    return is_true;
}

bool field_integer_at(fields *f, json_t *group, const char *key, size_t n, int64_t *out) {
    const char *text = text_of(f, key, json_array_get(json_object_get(group, key), n));
    if (!text) field_drop(f, group, key);
    return text && parse_integer(f, key, text, out);
}

uint64_t field_least_count(fields *f, json_t *group, const char *key) {
    int64_t least = 0, each;
    for (size_t n = 0; field_integer_at(f, group, key, n, &each); n++)
        if (each > 0 && (least == 0 || each < least)) least = each;
    return (uint64_t)least;
}

bool field_number_at(fields *f, json_t *group, const char *key, size_t n, double *out) {
    const char *text = text_of(f, key, json_array_get(json_object_get(group, key), n));
    if (!text) {
        field_drop(f, group, key);
        return false;
    }
    char *end;
    bool is_true = strcasecmp(text, "true") == 0 || strcmp(text, "t") == 0;
    double number = strtod(text, &end);
    *out = is_true ? 1 : number;
    bool is_number = end > text && (!*end || strcasecmp(end, "f") == 0);
    if (!is_number && !is_true && strcasecmp(text, "false") != 0 && strcmp(text, "f") != 0)
        fields_fail(f, "'%s' cannot hold '%s'", key, text);
    return !f->failed;
}

bool field_datatype(fields *f, json_t *group, const char *key, datatype *out) {
    const char *name;
    if (!field_text(f, group, key, &name)) return false;
    const char *plain = strcmp(name, "TYPE_STRING") == 0
                            ? "BYTES"
                            : name + (strncmp(name, "TYPE_", 5) == 0 ? 5 : 0);
    if (!datatype_find(bytes_of(plain), out)) fields_fail(f, "'%s' is no %s", name, key);
    return !f->failed;
}

bool field_shape(fields *f, json_t *group, const char *key, shape *out) {
    bool present = json_object_get(group, key);
    for (int64_t dim; field_integer_at(f, group, key, out->rank, &dim);
         out->dims[out->rank++] = dim) {
        /* One place is kept for the batch. */
        if (out->rank + 1 < MAX_RANK && dim >= DYNAMIC) continue;
        fields_fail(f, "'%s' must be up to %d sizes, or -1 for any", key, MAX_RANK - 1);
        break;
    }
    return present;
}

json_t *field_message(fields *f, json_t *group, const char *key, size_t n) {
    json_t *value = json_array_get(json_object_get(group, key), n);
    if (value && !json_is_object(value)) fields_fail(f, "'%s' must be a group in braces", key);
    if (!value || f->failed) return NULL;
    json_object_set_new(value, OPENED, json_array());
    return value;
}

static bool is_listed(const char *list, const char *path) {
    for (bytes each; take_word(&list, ", ", &each);)
        if (bytes_are(each, path)) return true;
    return false;
}

void fields_list_left(json_t *group, const char *prefix, buffer *out) {
    for (void *at = json_object_iter(group); at; at = json_object_iter_next(group, at)) {
        const json_t *values = json_object_iter_value(at);
        char *path = xasprintf("%s%s%s", prefix, *prefix ? "." : "", json_object_iter_key(at));
        for (size_t i = 0; i < json_array_size(values); i++) {
            json_t *value = json_array_get(values, i);
            if (json_object_get(value, OPENED))
                fields_list_left(value, path, out);
            else if (!is_listed(buffer_text(out), path))
                buffer_printf(out, "%s%s", out->size > 0 ? ", " : "", path);
        }
        free(path);
    }
}
