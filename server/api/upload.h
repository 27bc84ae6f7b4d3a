/* Finds the image file, and the options that came with it, in a request's body: raw, multipart,
 * a data URL, or base64 in JSON. For any thread. */
#pragma once

#include "base/pairs.h"

/* The body is followed by JSON_PADDING NULs, and is decoded where it lies. Its fields are added to
 * `fields`, which may already hold those of the query. `content_type` may be NULL. */
bool upload_read(buffer *body, const char *content_type, pair_list *fields, bytes *file,
                 error *err);

/* Whether this is text that stands for a file: base64, a data URL, or a URL. No image format is. */
bool upload_is_text(bytes data);
/* Decodes such text into `out`, which may be the text itself. */
bool upload_decode_text(bytes text, char *out, bytes *file, error *err);

#define NEVER_FETCHES "inferd never fetches a URL that a request names; send the image itself"
