#include "base/json_write.h"
#include "config/triton_json.h"
#include "config/triton_schema.h"

static void put_members(buffer *out, const schema_message *m, json_t *tree, bool with_defaults);

/* `value` may be NULL, or of the wrong kind: the reader only warns of a field that it ignores. */
static void put_value(buffer *out, const schema_field *f, json_t *value, bool with_defaults) {
    if (schema_inner(f)) {
        buffer_putc(out, '{');
        put_members(out, schema_inner(f), value, with_defaults);
        json_close(out, '}');
    } else if (!schema_put_value(out, f, json_string_value(value))) {
        schema_put_default(out, f);
    }
}

static json_t *first_of(const json_t *message, const char *key) {
    return json_array_get(json_object_get(message, key), 0);
}

/* As in protobuf, the last entry with a key counts. */
static void put_map(buffer *out, const schema_field *f, const json_t *entries, bool with_defaults) {
    const schema_field *values =
        protobuf_c_message_descriptor_get_field_by_name(schema_inner(f), "value");
    json_t *by_key = json_object(), *entry;
    const char *key;
    size_t i;
    json_array_foreach (entries, i, entry) {
        key = json_string_value(first_of(entry, "key"));
        json_object_set(by_key, key ? key : "", entry);
    }
    buffer_putc(out, '{');
    json_object_foreach (by_key, key, entry) {
        json_put_string(out, bytes_of(key));
        buffer_putc(out, ':');
        put_value(out, values, first_of(entry, "value"), with_defaults);
        buffer_putc(out, ',');
    }
    json_close(out, '}');
    json_decref(by_key);
}

static void put_list(buffer *out, const schema_field *f, const json_t *values, bool with_defaults) {
    buffer_putc(out, '[');
    for (size_t i = 0; i < json_array_size(values); i++) {
        put_value(out, f, json_array_get(values, i), with_defaults);
        buffer_putc(out, ',');
    }
    json_close(out, ']');
}

/* Clients of inferd may compare the entries of these whole, so they gain no members unasked. */
static bool stays_brief(const schema_field *f) {
    return strcmp(f->name, "instance_group") == 0 || strcmp(f->name, "step") == 0;
}

static void put_members(buffer *out, const schema_message *m, json_t *tree, bool with_defaults) {
    for (const schema_field *f = m->fields; f < m->fields + m->n_fields; f++) {
        const json_t *values = json_object_get(tree, f->name);
        if (json_array_size(values) == 0 && (!with_defaults || schema_has_presence(f))) continue;
        bool inner_defaults = with_defaults && !stays_brief(f);
        buffer_printf(out, "\"%s\":", f->name);
        if (schema_is_map(f))
            put_map(out, f, values, inner_defaults);
        else if (schema_is_repeated(f))
            put_list(out, f, values, inner_defaults);
        else
            put_value(out, f, json_array_get(values, 0), inner_defaults);
        buffer_putc(out, ',');
    }
}

void triton_json_put(buffer *out, json_t *tree) {
    put_members(out, SCHEMA_ROOT, tree, true);
    out->size--; /* the last comma */
}
