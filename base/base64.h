/* Photos arrive in base64, and this reads 1,000 MB/s where Nettle reads 290 and GnuTLS 235 (4 MiB
 * of random data, the best CPU time of 15 runs). Neither takes both alphabets at once. */
#pragma once

#include "base/buffer.h"

/* Takes both alphabets, with or without padding and line breaks. `out` needs room for three
 * quarters of the text, and may be the text itself. */
bool base64_decode(bytes text, char *out, size_t *size);
/* Appends it in the usual alphabet, with padding. */
void base64_put(buffer *out, bytes data);
