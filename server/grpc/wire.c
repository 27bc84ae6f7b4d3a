#include "server/grpc/wire.h"

#include <endian.h>

static bool take_varint(bytes *rest, uint64_t *out) {
    *out = 0;
    for (unsigned shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        uint8_t byte = (uint8_t)*rest->data;
        *rest = bytes_after(*rest, 1);
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

/* The content that it describes may reach past the end. */
static bool take_head(bytes *rest, wire_field *out) {
    uint64_t tag, size = 0;
    if (!take_varint(rest, &tag) || tag < 8 || tag > UINT32_MAX) return false;
    bool ok = true;
    switch (tag & 7) {
        case WIRE_VARINT: ok = take_varint(rest, &(uint64_t){0}); break;
        case WIRE_DELIMITED: ok = take_varint(rest, &size); break;
        case WIRE_FIXED64: size = 8; break;
        case WIRE_FIXED32: size = 4; break;
        default: return false;
    }
    *out = (wire_field){(uint32_t)(tag >> 3), (wire_type)(tag & 7), {rest->data, size}};
    return ok;
}

static bool take_content(bytes *rest, const wire_field *f) {
    if (f->content.size > rest->size) return false;
    *rest = bytes_after(*rest, f->content.size);
    return true;
}

bool wire_take_field(bytes *rest, wire_field *out) {
    return take_head(rest, out) && take_content(rest, out);
}

bool wire_find_content(bytes start, uint32_t number, size_t *offset) {
    wire_field f;
    for (bytes rest = start; take_head(&rest, &f);) {
        *offset = start.size - rest.size;
        if (f.number == number) return true;
        if (!take_content(&rest, &f)) break;
    }
    return false;
}

static char *write_varint(char *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

void wire_put_varint(buffer *out, uint64_t value) {
    char room[LONGEST_FIELD_HEAD];
    buffer_append(out, room, (size_t)(write_varint(room, value) - room));
}

void wire_put_tag(buffer *out, uint32_t number, wire_type type) {
    wire_put_varint(out, (uint64_t)number << 3 | type);
}

static size_t write_head(char to[LONGEST_FIELD_HEAD], uint32_t number, size_t size) {
    char *end = write_varint(write_varint(to, (uint64_t)number << 3 | WIRE_DELIMITED), size);
    return (size_t)(end - to);
}

void wire_put_head(buffer *out, uint32_t number, size_t size) {
    char head[LONGEST_FIELD_HEAD];
    buffer_append(out, head, write_head(head, number, size));
}

size_t wire_field_size(uint32_t number, size_t size) {
    char head[LONGEST_FIELD_HEAD];
    return write_head(head, number, size) + size;
}

void wire_put_bytes(buffer *out, uint32_t number, bytes content) {
    wire_put_head(out, number, content.size);
    buffer_append(out, content.data, content.size);
}

void wire_wrap(buffer *out, size_t start, uint32_t number, size_t to_come) {
    char head[LONGEST_FIELD_HEAD];
    size_t size = out->size - start, head_size = write_head(head, number, size + to_come);
    buffer_append(out, head, head_size);
    memmove(out->data + start + head_size, out->data + start, size);
    memcpy(out->data + start, head, head_size);
}

void wire_open_message(buffer *out) {
    buffer_append(out, (char[MESSAGE_PREFIX]){0}, MESSAGE_PREFIX);
}

void wire_close_message(buffer *out, size_t size) {
    uint32_t length = htobe32((uint32_t)(size - MESSAGE_PREFIX));
    memcpy(out->data + 1, &length, sizeof length);
}
