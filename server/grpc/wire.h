/* Protobuf's wire format, for where protobuf-c would copy tensors, or need a tree of structs to be
 * built first. For any thread. */
#pragma once

#include "base/buffer.h"

typedef enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_DELIMITED = 2,
    WIRE_FIXED32 = 5,
} wire_type;

/* A tag and a length take no more. */
enum { LONGEST_FIELD_HEAD = 15 };

typedef struct wire_field {
    uint32_t number;
    wire_type type;
    bytes content; /* empty for a varint */
} wire_field;

/* Cuts the next field off `rest`. False if it is malformed, or not whole. */
bool wire_take_field(bytes *rest, wire_field *out);
/* Where the content of the first field with that number begins. `start` need not be whole. */
bool wire_find_content(bytes start, uint32_t number, size_t *offset);

void wire_put_varint(buffer *out, uint64_t value);
void wire_put_tag(buffer *out, uint32_t number, wire_type type);
/* For content that follows. */
void wire_put_head(buffer *out, uint32_t number, size_t size);
size_t wire_field_size(uint32_t number, size_t size);
void wire_put_bytes(buffer *out, uint32_t number, bytes content);
/* Makes a field of all that was appended from `start` on, and of `to_come` bytes more. */
void wire_wrap(buffer *out, size_t start, uint32_t number, size_t to_come);

/* gRPC puts this before each message: whether it is compressed, and its length. */
enum { MESSAGE_PREFIX = 5 };

/* For an empty buffer. Close it once the size of the message, with its prefix, is known. */
void wire_open_message(buffer *out);
void wire_close_message(buffer *out, size_t size);
