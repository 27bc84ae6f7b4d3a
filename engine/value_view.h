/* Outputs as the protocol can carry them. It has no type for sequences and maps, so they are JSON.
 */
#pragma once

#include "base/tensor.h"
#include "providers/runtime.h"

/* Sees any output as a tensor. Numbers stay in the value; strings, and the JSON texts of a sequence
 * or a map, are built in `scratch`. Set `out->type` to the declared type first. */
bool value_view(const runtime *rt, const OrtValue *value, buffer *scratch, tensor *out, error *err);
