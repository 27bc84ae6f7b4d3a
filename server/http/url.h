/* Percent-encoding. */
#pragma once

#include "base/buffer.h"

/* Both append. A % that starts no escape stands for itself. */
void url_decode(buffer *out, bytes text);
/* Leaves only letters, digits and -._~ as they are. */
void url_encode(buffer *out, bytes text);
