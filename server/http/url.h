/* Percent-encoding. Each of these appends. */
#pragma once

#include "base/buffer.h"

/* A % that starts no escape stands for itself. `text` holds no NUL, though %00 gives one. */
void url_decode(buffer *out, bytes text);

/* Leaves only letters, digits and -._~ as they are. Of inferd's libraries only libcurl could, and
 * loading it for that would take 6 ms of CPU time. */
void url_encode(buffer *out, bytes text);
/* Leaves slashes too. */
void url_encode_path(buffer *out, bytes path);
