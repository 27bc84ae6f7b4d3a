/* A line of text near the start of a file that encode() has made, where viewers pass over it. A
 * checksum of the picture goes with it. */
#pragma once

#include "base/buffer.h"

enum { LONGEST_COMMENT = 300, COMMENT_REACH = 512 }; /* it lies within so many bytes of the start */

bool comment_add(buffer *file, bytes text, error *err);

/* These take any bytes. */

/* Finds one only in the place where comment_add() puts it. The start of the file is enough. */
bool comment_find(bytes file, bytes *out);
/* Whether the whole file has one, and has not been cut or changed since. */
bool comment_is_intact(bytes file);
/* Whether it starts as a cut-out without a comment or a DPI does, and not as a file from a camera
 * or an editor, which put more before the pixels. */
bool comment_is_bare_cutout(bytes file);
