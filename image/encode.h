/* Writes image files from rows that are painted on demand, so that they are never stored whole. */
#pragma once

#include "image/encode_order.h"

/* Such as "image/png". */
const char *encoding_media_type(image_encoding encoding);
/* Fails if the format cannot hold a picture this large. */
bool encoding_check_size(image_encoding encoding, image_size size, error *err);

/* Appends the file. After a failure, `out` holds what it held before. */
bool encode(const encode_order *order, buffer *out, error *err);
