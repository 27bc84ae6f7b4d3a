/* Reads an application/x-www-form-urlencoded body, and decodes it where it lies. */
#pragma once

#include "server/http/multipart.h"

/* Goes by the bytes, since curl gives that Content-Type to any body. */
bool is_urlencoded(bytes body);

/* Cuts the next field off `rest`, which must be writable. */
bool urlencoded_next(bytes *rest, form_part *out);
