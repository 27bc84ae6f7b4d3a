#include "graph/protobuf_file.h"

#include <inttypes.h>

enum { VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 };
enum { MORE = 0x80, IR_VERSION_TAG = 1 << 3 | VARINT };

/* What is left of a message. */
typedef struct cursor {
    outline *outline;
    uint64_t at, end;
    uint64_t open_groups; /* an old form of nesting, which only an unknown field could have */
} cursor;

typedef struct field {
    const ProtobufCFieldDescriptor *known; /* or NULL */
    unsigned wire;
    uint64_t number;       /* of a VARINT */
    uint64_t offset, size; /* of any other's content */
} field;

/* Only a file that starts as models do is taken for the first part of one. */
static bool overrun(const cursor *c, uint64_t more) {
    outline *o = c->outline;
    uint8_t first;
    if (o->depth > 0 || !outline_read(o, 0, &first, 1) || first != IR_VERSION_TAG)
        return outline_damaged(o);
    return error_set(o->err, ERR_UNSUPPORTED,
                     "the file ends early (truncated): it has %" PRIu64
                     " bytes of at least %" PRIu64 "; copy or download it again",
                     o->file_size, c->at + MIN(more, INT64_MAX));
}

static bool take_varint(cursor *c, uint64_t *out) {
    *out = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte;
        if (c->at == c->end) return overrun(c, 1);
        if (!outline_read(c->outline, c->at++, &byte, 1)) return false;
        *out |= (uint64_t)(byte % MORE) << shift;
        if (byte < MORE) return true;
    }
    return outline_damaged(c->outline);
}

/* As in protobuf itself, a field in the wrong form counts as unknown. */
static bool has_form(const ProtobufCFieldDescriptor *known, unsigned wire) {
    bool is_packed = wire == DELIMITED && known->label == PROTOBUF_C_LABEL_REPEATED;
    switch (known->type) {
        case PROTOBUF_C_TYPE_INT32:
        case PROTOBUF_C_TYPE_INT64: return wire == VARINT || is_packed;
        case PROTOBUF_C_TYPE_FLOAT: return wire == FIXED32 || is_packed;
        default: return wire == DELIMITED;
    }
}

static bool take_field(cursor *c, const ProtobufCMessageDescriptor *type, field *f) {
    uint64_t tag;
    if (!take_varint(c, &tag)) return false;
    *f = (field){.wire = tag % 8};
    if (tag / 8 == 0 || tag > UINT32_MAX || f->wire > FIXED32 ||
        (f->wire == GROUP_END && c->open_groups-- == 0))
        return outline_damaged(c->outline);
    c->open_groups += f->wire == GROUP_START;

    f->size = f->wire == FIXED64 ? 8 : f->wire == FIXED32 ? 4 : 0;
    if (f->wire == VARINT && !take_varint(c, &f->number)) return false;
    if (f->wire == DELIMITED && !take_varint(c, &f->size)) return false;
    if (f->size > c->end - c->at) return overrun(c, f->size);
    f->offset = c->at;
    c->at += f->size;

    f->known = protobuf_c_message_descriptor_get_field(type, (unsigned)(tag / 8));
    if (f->known && (c->open_groups > 0 || !has_form(f->known, f->wire))) f->known = NULL;
    return true;
}

/* Whether it holds a tensor's or an attribute's values, and so may be weights. */
static bool holds_values(const ProtobufCFieldDescriptor *known) {
    if (known->type == PROTOBUF_C_TYPE_MESSAGE || known->type == PROTOBUF_C_TYPE_STRING)
        return false;
    return known->type == PROTOBUF_C_TYPE_BYTES ||
           (known->label == PROTOBUF_C_LABEL_REPEATED && strcmp(known->name, "dims") != 0);
}

static bool copy_fields(cursor c, const ProtobufCMessageDescriptor *type);

static bool copy_field(outline *o, const field *f) {
    uint32_t id = f->known->id;
    if (f->wire == VARINT) return outline_put_number(o, id, f->number);
    if (f->wire == FIXED32) return outline_put_float(o, id, f->offset);
    if (f->known->type != PROTOBUF_C_TYPE_MESSAGE)
        return outline_put_bytes(o, id, f->offset, f->size);

    size_t before = o->packed.size, start;
    cursor inner = {.outline = o, .at = f->offset, .end = f->offset + f->size};
    if (!outline_begin(o, id, &start) || !copy_fields(inner, f->known->descriptor)) return false;
    outline_end(o, start);
    if (o->only_external_data && o->packed.size == start) o->packed.size = before;
    return true;
}

/* Values are kept whole or not at all, so they are measured before any is copied. */
static bool has_few_values(cursor c, const ProtobufCMessageDescriptor *type) {
    uint64_t size = 0;
    field f;
    for (uint64_t from = c.at; c.at < c.end && take_field(&c, type, &f); from = c.at) {
        if (f.known && holds_values(f.known))
            size += f.wire == DELIMITED ? MAX(f.size, 1) : c.at - from;
        if (size > OUTLINE_MOST_VALUE_BYTES) return false;
    }
    return true;
}

static bool copy_fields(cursor c, const ProtobufCMessageDescriptor *type) {
    bool is_attribute = type == &onnx__attribute__descriptor;
    bool keeps_values =
        (is_attribute || type == &onnx__tensor__descriptor) && has_few_values(c, type);
    bool only_leads = c.outline->only_external_data && type != &onnx__entry__descriptor;
    while (c.at < c.end) {
        field f;
        if (!take_field(&c, type, &f)) return false;
        if (!f.known) continue;
        bool is_bulk = !keeps_values && holds_values(f.known);
        /* A tree ensemble's lists are millions of fields, and nothing of use follows them. */
        if (is_bulk && is_attribute && !c.outline->checks_all) return true;
        if (is_bulk || (only_leads && f.known->type != PROTOBUF_C_TYPE_MESSAGE)) continue;
        if (!copy_field(c.outline, &f)) return false;
    }
    return c.open_groups == 0 || outline_damaged(c.outline);
}

bool protobuf_file_outline(outline *o) {
    return copy_fields((cursor){.outline = o, .end = o->file_size}, &onnx__model__descriptor);
}
