/* What model_config.proto says of the fields in a tree from pbtxt.h, which has only texts. For any
 * thread. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "model_config.pb-c.h"

typedef ProtobufCMessageDescriptor schema_message;
typedef ProtobufCFieldDescriptor schema_field;

#define SCHEMA_ROOT (&inference__model_config__descriptor)

/* NULL unless it holds messages. A map's have a `key` and a `value`. */
const schema_message *schema_inner(const schema_field *f);
bool schema_is_map(const schema_field *f);
bool schema_is_repeated(const schema_field *f);
/* Whether to leave it out says something else than to give it its default. */
bool schema_has_presence(const schema_field *f);

/* Appends a plain value as JSON. False, with nothing appended, if `text` is none of the field's. */
bool schema_put_value(buffer *out, const schema_field *f, const char *text);
void schema_put_default(buffer *out, const schema_field *f);

/* Protobuf also takes an enumeration's values by number. This gives them their names. */
void schema_name_enums(const schema_message *m, json_t *tree);
/* Removes the fields that only spell out a default, and the messages that then say nothing. */
void schema_drop_defaults(const schema_message *m, json_t *tree);
