#pragma once

#include "base/buffer.h"

/* Takes both alphabets, with or without padding and line breaks. `out` needs room for three
 * quarters of the text, and may be the text itself. */
bool base64_decode(bytes text, char *out, size_t *size);
