/* Members of the JSON files that Hugging Face's libraries save, where anything may be absent or of
 * another type. Each accepts NULL, and gives "" unless there is such a string. */
#pragma once

#include <jansson.h>

static inline const char *hub_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The first of config.json's `architectures`. */
static inline const char *hub_architecture(const json_t *config) {
    const char *name =
        json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
    return name ? name : "";
}
