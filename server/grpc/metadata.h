/* A call's headers: those that inferd reads, their limits, and what they say. An I/O thread fills
 * it, and any thread may then read it. */
#pragma once

#include "server/grpc/method.h"
#include "server/http/inflate.h"

enum { MOST_METADATA_BYTES = 32 * KIB };

typedef enum metadata_key {
    META_METHOD,
    META_PATH,
    META_AUTHORITY,
    META_HOST,
    META_CONTENT_TYPE,
    META_TIMEOUT,
    META_ENCODING,
    META_AUTHORIZATION,
    META_USER_AGENT,
    META_REQUEST_ID,
    META_TRACEPARENT,
    META_TRACESTATE,
    META_ERRORS_END_STREAM,
    META_KEY_COUNT,
} metadata_key;

/* Zeroed, it is empty. */
typedef struct metadata {
    /* Known once it is finished. */
    const grpc_method *method; /* NULL if there is no such one */
    uint64_t timeout;          /* UINT64_MAX if there is none */
    body_encoding encoding;

    /* Private. */
    buffer texts;
    uint32_t places[META_KEY_COUNT]; /* one past where each starts in `texts`; 0 if it is absent */
    size_t size;
} metadata;

/* As HTTP/2 counts it. */
static inline size_t header_size(bytes name, bytes value) {
    return name.size + value.size + 32;
}

/* Of several with one name, the first counts; but two `traceparent`s count as none. */
void metadata_add(metadata *m, bytes name, bytes value);
/* Returns 0, or the HTTP status with which to refuse the call: 200 if it is gRPC at least. */
unsigned metadata_finish(metadata *m, const grpc_method *methods, error *err);
void metadata_free(metadata *m);

/* NULL if it is absent. */
const char *metadata_text(const metadata *m, metadata_key key);
/* Empty if it is absent. */
bytes metadata_bytes(const metadata *m, metadata_key key);

/* Appends an error's text as `grpc-message` has it. */
void metadata_put_message(buffer *out, const char *text);
