#include "text/component.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_SEQUENCE_DEPTH = 8 };

component component_open(json_t *json, const char *role, error *err) {
    component c = {.json = json, .role = role, .type = "", .err = err};
    if (!json_is_object(json)) component_fail(&c, ERR_INVALID, "it must be a JSON object");
    c.type = component_text(&c, "type", "").data;
    return c;
}

static bool was_taken(const component *c, const char *key) {
    for (size_t i = 0; i < c->taken_count; i++)
        if (strcmp(c->taken[i], key) == 0) return true;
    return false;
}

bool component_close(component *c) {
    for (void *at = json_object_iter(c->json); at; at = json_object_iter_next(c->json, at)) {
        const char *key = json_object_iter_key(at);
        if (!was_taken(c, key) && !json_is_null(json_object_iter_value(at)))
            component_fail(c, ERR_UNSUPPORTED, "the option '%.60s' is not supported", key);
    }
    return !c->failed || error_within(c->err, "%s%s%.60s", c->role, *c->type ? " " : "", c->type);
}

bool component_is(const component *c, const char *type) {
    return strcmp(c->type, type) == 0;
}

void component_fail(component *c, error_kind kind, const char *format, ...) {
    if (c->failed) return;
    c->failed = true;
    c->err->kind = kind;
    va_list args;
    va_start(args, format);
    vsnprintf(c->err->text, sizeof c->err->text, format, args);
    va_end(args);
}

void component_refuse(component *c) {
    component_fail(c, ERR_UNSUPPORTED,
                   *c->type ? "this type is not supported" : "it has no 'type'");
}

json_t *component_take(component *c, const char *key) {
    assert(c->taken_count < MAX_COMPONENT_OPTIONS);
    c->taken[c->taken_count++] = key;
    json_t *value = json_object_get(c->json, key);
    return json_is_null(value) ? NULL : value;
}

bool component_flag(component *c, const char *key, bool fallback) {
    json_t *value = component_take(c, key);
    if (json_is_boolean(value)) return json_is_true(value);
    if (value) component_fail(c, ERR_INVALID, "'%s' must be true or false", key);
    return fallback;
}

bytes component_text(component *c, const char *key, const char *fallback) {
    json_t *value = component_take(c, key);
    if (json_is_string(value)) return (bytes){json_string_value(value), json_string_length(value)};
    if (value || !fallback) component_fail(c, ERR_INVALID, "'%s' must be a string", key);
    return bytes_of(fallback ? fallback : "");
}

size_t component_choice(component *c, const char *key, const char *const *names, size_t fallback) {
    bytes given = component_text(c, key, names[fallback]);
    for (size_t i = 0; names[i]; i++)
        if (bytes_are(given, names[i])) return i;
    component_fail(c, ERR_UNSUPPORTED, "the %s '%.*s' is not supported", key, BYTES_ARG(given));
    return fallback;
}

uint32_t component_number(component *c, const char *key, uint32_t most, uint32_t fallback) {
    json_t *value = component_take(c, key);
    json_int_t number = json_integer_value(value);
    if (json_is_integer(value) && number >= 0 && number <= most) return (uint32_t)number;
    if (value) component_fail(c, ERR_INVALID, "'%s' must be a number from 0 to %u", key, most);
    return fallback;
}

json_t *component_list(component *c, const char *key) {
    json_t *value = component_take(c, key);
    if (!json_is_array(value)) component_fail(c, ERR_INVALID, "'%s' must be a list", key);
    return value;
}

typedef struct sequence_reader {
    const char *role, *list_key;
    void (*read)(component *c, void *into);
    void *into;
    error *err;
} sequence_reader;

static bool read_nested(const sequence_reader *r, json_t *json, int depth) {
    component c = component_open(json, r->role, r->err);
    json_t *members = NULL;
    if (!component_is(&c, "Sequence"))
        r->read(&c, r->into);
    else if (depth < MAX_SEQUENCE_DEPTH)
        members = component_list(&c, r->list_key);
    else
        component_fail(&c, ERR_TOO_LARGE, "it is nested more than %d deep", MAX_SEQUENCE_DEPTH);

    bool ok = component_close(&c);
    for (size_t i = 0; ok && i < json_array_size(members); i++)
        ok = read_nested(r, json_array_get(members, i), depth + 1);
    return ok;
}

bool component_read_each(json_t *json, const char *role, const char *list_key,
                         void (*read)(component *c, void *into), void *into, error *err) {
    return !json || read_nested(&(sequence_reader){role, list_key, read, into, err}, json, 0);
}
