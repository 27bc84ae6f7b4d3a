/* Compressed request bodies. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum encoding { ENCODING_NONE, ENCODING_GZIP, ENCODING_DEFLATE } encoding;

/* Reads a Content-Encoding header, which may be NULL. */
bool encoding_find(const char *header, encoding *out, error *err);

/* Fills an empty buffer. For any thread. */
bool inflate_body(encoding how, bytes packed, size_t limit, buffer *out, error *err);
