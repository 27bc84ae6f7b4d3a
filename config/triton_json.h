/* Between a config as pbtxt.h holds it and Triton's JSON form of one, in which a map is an object,
 * an enumeration's value has its name, and any integer is a number. For any thread. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* Writes the members of an object, without its braces. What model_config.proto has no place for is
 * left out, and what the tree lacks has its default. */
void triton_json_put(buffer *out, json_t *tree);

/* For a config that a client has sent, so the files that it names must lie in the model's folder.
 * The caller owns the result, which is NULL after a failure. */
json_t *triton_json_read(const char *text, error *err);
