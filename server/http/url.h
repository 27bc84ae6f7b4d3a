/* Percent-encoding. */
#pragma once

#include "base/buffer.h"

/* Both append. A % that starts no escape stands for itself. `text` holds no NUL, but %00 gives one.
 */
void url_decode(buffer *out, bytes text);
/* Leaves only letters, digits and -._~ as they are. Of inferd's libraries only libcurl does this,
 * and loading that takes 6 ms of CPU time. */
void url_encode(buffer *out, bytes text);
