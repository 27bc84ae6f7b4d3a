/* Text that stands for a file: base64, a data URL, or a URL. For any thread. */
#pragma once

#include "base/buffer.h"

/* No image format looks like it. */
bool is_file_text(bytes data);
/* Whether its first bytes are those of an image, or it says that it is one. */
bool file_text_holds_image(bytes text);
/* Decodes it into `out`, which may be the text itself. */
bool file_text_decode(bytes text, char *out, bytes *file, error *err);

#define NEVER_FETCHES "inferd never fetches a URL that a request names; send the image itself"
