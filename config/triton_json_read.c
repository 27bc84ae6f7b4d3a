#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "config/triton_json.h"
#include "config/triton_schema.h"

/* Protobuf's own printers spell max_batch_size as maxBatchSize. */
static bool is_spelling(const char *key, const char *name) {
    if (strcmp(key, name) == 0) return true;
    for (; *name; name++, key++) {
        bool starts_word = *name == '_';
        name += starts_word;
        if (*key != (starts_word ? toupper((unsigned char)*name) : *name)) return false;
    }
    return !*key;
}

static const schema_field *find_field(const schema_message *m, const char *key) {
    for (const schema_field *f = m->fields; f < m->fields + m->n_fields; f++)
        if (is_spelling(key, f->name)) return f;
    return NULL;
}

/* Otherwise `classification` would show a client the lines of any file. */
static bool check_place(const schema_field *f, const char *text, error *err) {
    return !strstr(f->name, "_file") || !*text || path_stays_inside(text) ||
           error_set(err, ERR_INVALID, "it must name a file within the model's folder");
}

/* A number may come as a string, as protobuf writes those of 64 bits. */
static bool read_plain(const schema_field *f, const json_t *value, json_t *into, error *err) {
    bool is_text = json_is_string(value);
    char *text = is_text ? xstrdup(json_string_value(value)) : json_dumps(value, JSON_ENCODE_ANY);
    buffer unused = {0};
    bool fits =
        (is_text || f->type != PROTOBUF_C_TYPE_STRING) && schema_put_value(&unused, f, text);
    bool ok = fits ? check_place(f, text, err)
                   : error_set(err, ERR_INVALID, "it cannot be '%.100s'", text);
    json_array_append_new(into, json_string(text));
    buffer_free(&unused);
    free(text);
    return ok;
}

static bool read_members(const schema_message *m, json_t *object, json_t *tree, error *err);

static json_t *add_message(json_t *into) {
    json_t *message = json_object();
    json_array_append_new(into, message);
    return message;
}

static bool read_value(const schema_field *f, json_t *value, json_t *into, error *err) {
    return schema_inner(f) ? read_members(schema_inner(f), value, add_message(into), err)
                           : read_plain(f, value, into, err);
}

static bool read_map(const schema_field *f, json_t *map, json_t *into, error *err) {
    if (!json_is_object(map)) return error_set(err, ERR_INVALID, "it must be an object");
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value) {
        json_t *entry = json_pack("{s:s, s:O}", "key", key, "value", value);
        bool ok = read_value(f, entry, into, err);
        json_decref(entry);
        if (!ok) return error_within(err, "'%.100s'", key);
    }
    return true;
}

static bool read_field(const schema_field *f, json_t *value, json_t *into, error *err) {
    if (schema_is_map(f)) return read_map(f, value, into, err);
    if (!schema_is_repeated(f)) return read_value(f, value, into, err);
    if (!json_is_array(value)) return error_set(err, ERR_INVALID, "it must be an array");
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!read_value(f, json_array_get(value, i), into, err)) return false;
    return true;
}

static bool read_members(const schema_message *m, json_t *object, json_t *tree, error *err) {
    if (!json_is_object(object)) return error_set(err, ERR_INVALID, "it must be an object");
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        const schema_field *f = find_field(m, key);
        if (!f) return error_set(err, ERR_INVALID, "there is no field '%.100s'", key);
        if (json_is_null(value)) continue;
        if (json_object_get(tree, f->name))
            return error_set(err, ERR_INVALID, "'%s' is given more than once", f->name);
        json_t *values = json_array();
        json_object_set_new(tree, f->name, values);
        if (!read_field(f, value, values, err)) return error_within(err, "'%s'", f->name);
    }
    return true;
}

json_t *triton_json_read(const char *text, error *err) {
    json_error_t fault;
    json_t *given = json_loads(text, JSON_REJECT_DUPLICATES, &fault), *tree = json_object();
    bool ok = given ? read_members(SCHEMA_ROOT, given, tree, err)
                    : error_set(err, ERR_INVALID, "it is not JSON: %s", fault.text);
    json_decref(given);
    if (ok) return tree;
    json_decref(tree);
    return NULL;
}
