/* Sequences and maps, which the protocol has no type for, as JSON. */
#pragma once

#include "base/buffer.h"
#include "providers/runtime.h"

/* Appends one BYTES element for each item of a sequence, or one for a map: an object for a map, and
 * {"datatype","shape","data"} for a tensor. */
bool structured_to_texts(const runtime *rt, const OrtValue *value, buffer *out, int64_t *count,
                         error *err);
