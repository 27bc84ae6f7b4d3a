/* Reads protobuf's text format with no schema. A message becomes a JSON object in which every field
 * is an array, since any may be repeated, and every scalar a string. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* The caller owns the result. NULL if it fails, with the line in the error. */
json_t *pbtxt_parse(const char *text, error *err);
