/* The responses that wait for a client to make room for them. For the I/O thread. */
#pragma once

#include "server/grpc/relay.h"
#include "server/grpc/socket.h"
#include "server/http/pace.h"

typedef struct outflow {
    uint64_t sent;    /* bytes */
    size_t unsent;    /* likewise */
    size_t uncharged; /* of those, what no request is charged for */

    /* Private. */
    list responses;
    size_t offset; /* in the first */
    pace pace;
} outflow;

void outflow_init(outflow *out);
void outflow_add(outflow *out, response *r);

/* Lends the socket up to `*size` bytes of the first response, and takes those off `*size`. Returns
 * that response if this was the last of it. Free it only after the socket's next flush. */
response *outflow_send(outflow *out, h2_socket *to, size_t *size);
/* Moves all that it has to `spent`, for the same reason. */
void outflow_clear(outflow *out, list *spent);

static inline bool outflow_is_between(const outflow *out) {
    return out->offset == 0;
}

/* Fails if the client is too slow. With `is_excused`, its whole connection is being judged. */
bool outflow_check(outflow *out, const options *o, bool is_excused, uint64_t now, error *err);
