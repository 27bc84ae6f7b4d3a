/* Turns the JSON that a REST route answers into the message that its RPC does, by the fields'
 * names, so that the two cannot come to differ. What the message has no field for is left out. For
 * any thread. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/buffer.h"

/* Appends to `out`, and spoils `json`. A map may come as an array, keyed by each element's "name".
 */
bool message_from_json(buffer *out, const ProtobufCMessageDescriptor *type, buffer *json,
                       error *err);
