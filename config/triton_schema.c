#include "config/triton_schema.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/json_write.h"

const schema_message *schema_inner(const schema_field *f) {
    return f->type == PROTOBUF_C_TYPE_MESSAGE ? f->descriptor : NULL;
}

bool schema_is_map(const schema_field *f) {
    return schema_inner(f) &&
           protobuf_c_message_descriptor_get_field_by_name(schema_inner(f), "key");
}

bool schema_is_repeated(const schema_field *f) {
    return f->label == PROTOBUF_C_LABEL_REPEATED;
}

bool schema_has_presence(const schema_field *f) {
    return !schema_is_repeated(f) && (schema_inner(f) || f->flags & PROTOBUF_C_FIELD_FLAG_ONEOF);
}

static bool read_signed(const char *text, int64_t least, int64_t most, int64_t *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end > text && !*end && errno == 0 && *out >= least && *out <= most;
}

static bool put_signed(buffer *out, const char *text, int64_t least, int64_t most) {
    int64_t number;
    if (!read_signed(text, least, most, &number)) return false;
    buffer_printf(out, "%" PRId64, number);
    return true;
}

static bool put_unsigned(buffer *out, const char *text) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end || errno != 0 || strchr(text, '-')) return false;
    json_put_unsigned(out, number);
    return true;
}

static bool put_real(buffer *out, const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || (*end && strcasecmp(end, "f") != 0) || !isfinite(number)) return false;
    json_put_element(out, &(tensor){TYPE_FP64, {0}, &number, sizeof number}, 0);
    return true;
}

static bool put_truth(buffer *out, const char *text) {
    static const char *const words[] = {"false", "true", "f", "t", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        buffer_puts(out, words[i % 2]);
        return true;
    }
    return false;
}

static const char *enum_name(const ProtobufCEnumDescriptor *e, const char *text) {
    int64_t number;
    bool is_number = read_signed(text, 0, INT32_MAX, &number);
    for (const ProtobufCEnumValue *v = e->values; v < e->values + e->n_values; v++)
        if (is_number ? v->value == number : strcasecmp(v->name, text) == 0) return v->name;
    return NULL;
}

static bool put_text(buffer *out, const char *text) {
    if (text) json_put_string(out, bytes_of(text));
    return text;
}

bool schema_put_value(buffer *out, const schema_field *f, const char *text) {
    if (!text) return false;
    switch (f->type) {
        case PROTOBUF_C_TYPE_STRING: return put_text(out, text);
        case PROTOBUF_C_TYPE_ENUM: return put_text(out, enum_name(f->descriptor, text));
        case PROTOBUF_C_TYPE_BOOL: return put_truth(out, text);
        case PROTOBUF_C_TYPE_INT32: return put_signed(out, text, INT32_MIN, INT32_MAX);
        case PROTOBUF_C_TYPE_INT64: return put_signed(out, text, INT64_MIN, INT64_MAX);
        case PROTOBUF_C_TYPE_UINT32: return put_signed(out, text, 0, UINT32_MAX);
        case PROTOBUF_C_TYPE_UINT64: return put_unsigned(out, text);
        case PROTOBUF_C_TYPE_FLOAT:
        case PROTOBUF_C_TYPE_DOUBLE: return put_real(out, text);
        default: return false;
    }
}

void schema_put_default(buffer *out, const schema_field *f) {
    schema_put_value(out, f, f->type == PROTOBUF_C_TYPE_STRING ? "" : "0");
}

void schema_name_enums(const schema_message *m, json_t *tree) {
    for (const schema_field *f = m->fields; f < m->fields + m->n_fields; f++) {
        json_t *value;
        size_t i;
        json_array_foreach (json_object_get(tree, f->name), i, value) {
            const char *name = f->type == PROTOBUF_C_TYPE_ENUM && json_is_string(value)
                                   ? enum_name(f->descriptor, json_string_value(value))
                                   : NULL;
            if (name) json_string_set(value, name);
            if (schema_inner(f)) schema_name_enums(schema_inner(f), value);
        }
    }
}

static bool is_default(const schema_field *f, const json_t *value) {
    if (schema_inner(f)) return json_is_object(value) && json_object_size(value) == 0;
    buffer given = {0}, usual = {0};
    schema_put_value(&given, f, json_string_value(value));
    schema_put_default(&usual, f);
    bool same = bytes_equal(buffer_view(&given), buffer_view(&usual));
    buffer_free(&given);
    buffer_free(&usual);
    return same;
}

void schema_drop_defaults(const schema_message *m, json_t *tree) {
    for (const schema_field *f = m->fields; f < m->fields + m->n_fields; f++) {
        json_t *values = json_object_get(tree, f->name);
        size_t count = json_array_size(values);
        for (size_t i = 0; schema_inner(f) && i < count; i++)
            schema_drop_defaults(schema_inner(f), json_array_get(values, i));
        if (count == 0 ||
            (count == 1 && !schema_is_repeated(f) && is_default(f, json_array_get(values, 0))))
            json_object_del(tree, f->name);
    }
}
