/* Reads a tensor's "data": a flat array, evenly nested arrays, or one bare value. */
#pragma once

#include "base/json_read.h"

/* The most bytes that json_read_data() will write for `count` elements. It is bounded by the text
 * that is left, so a huge shape in a tiny request reserves nothing huge. */
size_t json_data_room(const json_reader *r, datatype type, size_t count);

/* Takes the type and shape from `t`, writes the elements to `room`, and points `t` at them. */
bool json_read_data(json_reader *r, tensor *t, void *room);
/* One element of any type but BYTES, as it lies in memory. */
bool json_read_element(json_reader *r, datatype type, uint64_t *bits);
