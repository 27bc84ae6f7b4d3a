#include "server/grpc/from_json.h"

#include "base/json_read.h"
#include "server/grpc/wire.h"

typedef const ProtobufCFieldDescriptor field;

enum { MAP_KEY = 1, MAP_VALUE = 2 };

static void put_members(buffer *out, const ProtobufCMessageDescriptor *type, json_reader *r);

static field *find_field(const ProtobufCMessageDescriptor *type, bytes name) {
    for (field *f = type->fields; f < type->fields + type->n_fields; f++)
        if (bytes_are(name, f->name)) return f;
    return NULL;
}

static void put_varint_field(buffer *out, field *f, uint64_t value) {
    wire_put_tag(out, f->id, WIRE_VARINT);
    wire_put_varint(out, value);
}

static void put_number(buffer *out, field *f, datatype type, json_reader *r) {
    json_peek(r);
    const char *end = r->at;
    uint64_t bits;
    if (number_read(&end, type, &bits) != NUMBER_OK) {
        json_fail_type(r, f->name, "a number that fits");
        return;
    }
    r->at += end - r->at;
    if (datatype_is_integer(type)) {
        put_varint_field(out, f, bits);
    } else {
        wire_put_tag(out, f->id, type == TYPE_FP32 ? WIRE_FIXED32 : WIRE_FIXED64);
        buffer_append(out, &bits, datatype_width(type));
    }
}

static void put_enum(buffer *out, field *f, json_reader *r) {
    const ProtobufCEnumDescriptor *type = f->descriptor;
    bytes name;
    if (!json_read_string(r, f->name, &name)) return;
    for (const ProtobufCEnumValue *v = type->values; v < type->values + type->n_values; v++)
        if (bytes_are(name, v->name)) put_varint_field(out, f, (uint64_t)v->value);
}

static void put_value(buffer *out, field *f, json_reader *r) {
    size_t start = out->size;
    bytes text;
    bool flag;
    switch (f->type) {
        case PROTOBUF_C_TYPE_MESSAGE:
            put_members(out, f->descriptor, r);
            wire_wrap(out, start, f->id, 0);
            break;
        case PROTOBUF_C_TYPE_STRING:
            if (json_read_string(r, f->name, &text)) wire_put_bytes(out, f->id, text);
            break;
        case PROTOBUF_C_TYPE_BOOL:
            if (json_read_bool(r, f->name, &flag)) put_varint_field(out, f, flag);
            break;
        case PROTOBUF_C_TYPE_ENUM: put_enum(out, f, r); break;
        case PROTOBUF_C_TYPE_INT32:
        case PROTOBUF_C_TYPE_INT64: put_number(out, f, TYPE_INT64, r); break;
        case PROTOBUF_C_TYPE_UINT32:
        case PROTOBUF_C_TYPE_UINT64: put_number(out, f, TYPE_UINT64, r); break;
        case PROTOBUF_C_TYPE_FLOAT: put_number(out, f, TYPE_FP32, r); break;
        case PROTOBUF_C_TYPE_DOUBLE: put_number(out, f, TYPE_FP64, r); break;
        default: json_fail_with(r, "'%s' has a type that JSON is not turned into", f->name);
    }
}

/* protobuf-c does not mark them. */
static bool is_map(field *f) {
    const ProtobufCMessageDescriptor *type = f->descriptor;
    return f->type == PROTOBUF_C_TYPE_MESSAGE && type->n_fields == 2 &&
           strcmp(type->fields[0].name, "key") == 0 && strcmp(type->fields[1].name, "value") == 0;
}

static field *entry_field(field *map, unsigned number) {
    return protobuf_c_message_descriptor_get_field(map->descriptor, number);
}

/* JSON has a key that is a number as text, which a quote ends. */
static void put_key(buffer *out, field *f, bytes key) {
    const char *digits = key.data;
    uint64_t number;
    if (f->type == PROTOBUF_C_TYPE_STRING)
        wire_put_bytes(out, f->id, key);
    else if (number_read(&digits, TYPE_UINT64, &number) == NUMBER_OK)
        put_varint_field(out, f, number);
}

static void put_map(buffer *out, field *f, json_reader *r) {
    bytes key;
    for (bool fresh = json_open_object(r, f->name); json_next_key(r, &fresh, &key);) {
        size_t start = out->size;
        put_key(out, entry_field(f, MAP_KEY), key);
        put_value(out, entry_field(f, MAP_VALUE), r);
        wire_wrap(out, start, f->id, 0);
    }
}

static void put_named_entry(buffer *out, field *f, json_reader *r) {
    field *value_field = entry_field(f, MAP_VALUE);
    field *name_field = find_field(value_field->descriptor, bytes_of("name"));
    buffer value = {0};
    put_members(&value, value_field->descriptor, r);
    size_t start = out->size;
    wire_field member;
    for (bytes rest = buffer_view(&value); wire_take_field(&rest, &member);)
        if (member.number == name_field->id) wire_put_bytes(out, MAP_KEY, member.content);
    wire_put_bytes(out, MAP_VALUE, buffer_view(&value));
    wire_wrap(out, start, f->id, 0);
    buffer_free(&value);
}

static void put_field(buffer *out, field *f, json_reader *r) {
    if (f->label != PROTOBUF_C_LABEL_REPEATED)
        put_value(out, f, r);
    else if (json_peek(r) == '{')
        put_map(out, f, r);
    else
        for (bool fresh = json_open_array(r, f->name); json_next_element(r, &fresh);)
            (is_map(f) ? put_named_entry : put_value)(out, f, r);
}

static void put_members(buffer *out, const ProtobufCMessageDescriptor *type, json_reader *r) {
    bytes key;
    for (bool fresh = json_open_object(r, type->name); json_next_key(r, &fresh, &key);) {
        field *f = find_field(type, key);
        if (f)
            put_field(out, f, r);
        else
            json_skip(r);
    }
}

bool message_from_json(buffer *out, const ProtobufCMessageDescriptor *type, buffer *json,
                       error *err) {
    memset(buffer_reserve(json, JSON_PADDING), 0, JSON_PADDING);
    json_reader r = json_reader_start(json->data, json->size, err);
    put_members(out, type, &r);
    if (json_reader_finish(&r)) return true;
    err->kind = ERR_INTERNAL;
    return error_within(err, "cannot make a %s", type->name);
}
