/* Has protobuf-c unpack a client's message, in memory that its request is charged for first: that
 * can be fifty times the message. For the thread that is doing the request's work. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "server/inference/request.h"

/* Zeroed, it holds nothing. */
typedef struct unpacked {
    void *message;

    /* Private. */
    struct allocation *allocations;
    size_t charged;
} unpacked;

/* Free `out` whether this succeeds or not. */
bool unpack(request *r, const ProtobufCMessageDescriptor *type, bytes packed, unpacked *out,
            error *err);
/* Returns how much the request is still charged for it. */
size_t unpacked_free(unpacked *u);

/* All of one of its `string`s, which strlen() would end at a NUL. */
bytes unpacked_text(const char *field);

/* Yields false. */
bool fail_malformed(const ProtobufCMessageDescriptor *type, error *err);
