/* Compressed request bodies. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum body_encoding { ENCODING_NONE, ENCODING_GZIP, ENCODING_DEFLATE } body_encoding;

/* Reads a Content-Encoding header, which may be NULL. */
bool encoding_find(const char *header, body_encoding *out, error *err);

typedef struct inflate_room {
    size_t limit;
    /* Has `out` take `more` bytes past its end, or says why it may not. */
    bool (*make)(void *context, buffer *out, size_t more, error *err);
    void *context;
} inflate_room;

/* Only the last fills the error. */
typedef enum inflate_result { INFLATE_DONE, INFLATE_PAST_LIMIT, INFLATE_FAILED } inflate_result;

/* Fills an empty buffer. For any thread. */
inflate_result inflate_body(body_encoding how, bytes packed, const inflate_room *room, buffer *out,
                            error *err);
