/* Reads one object of tokenizer.json, such as a normalizer. Each option is struck off as it is
 * taken, so that one which nobody knows can be named. The first failure is kept in `err`, and later
 * calls do no harm. Texts are borrowed from the JSON. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

enum { MAX_COMPONENT_OPTIONS = 16 };

typedef struct component {
    json_t *json;
    const char *role, *type; /* such as "normalizer" and "NFC"; the type is "" if there is none */
    const char *taken[MAX_COMPONENT_OPTIONS];
    size_t taken_count;
    error *err;
    bool failed;
} component;

component component_open(json_t *json, const char *role, error *err);
/* False if anything has failed, or an option was not taken. The error then names the component. */
bool component_close(component *c);

bool component_is(const component *c, const char *type);
void component_fail(component *c, error_kind kind, const char *format, ...) PRINTF_LIKE(3);
/* For a type that nobody knows. */
void component_refuse(component *c);

/* Null counts as absent, which gives NULL or the fallback. A text with no fallback is required. */
json_t *component_take(component *c, const char *key);
bool component_flag(component *c, const char *key, bool fallback);
bytes component_text(component *c, const char *key, const char *fallback);
/* The index of the text among `names`, which end in NULL. */
size_t component_choice(component *c, const char *key, const char *const *names, size_t fallback);
/* From 0 to `most`. */
uint32_t component_number(component *c, const char *key, uint32_t most, uint32_t fallback);
/* Required. */
json_t *component_list(component *c, const char *key);

/* Reads a component, or each of those in a Sequence, whose list is under `list_key`. Accepts NULL
 * for `json`. */
bool component_read_each(json_t *json, const char *role, const char *list_key,
                         void (*read)(component *c, void *into), void *into, error *err);
