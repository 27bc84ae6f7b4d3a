/* What joins the two halves of a gRPC call: its stream, on an I/O thread, and the call proper, on
 * the main thread. Each half hears of the other by letters, in order, until it leaves. Letters that
 * were already under way are then thrown away, so neither need know whether the other is left. */
#pragma once

#include "server/grpc/message.h"
#include "server/grpc/metadata.h"
#include "server/http/admission.h"
#include "server/http/reply.h"
#include "server/protocol/rpc_status.h"

typedef struct relay relay;

/* A message for the client. */
typedef struct response {
    reply reply; /* only its body, which begins with gRPC's prefix, and its loans */
    size_t request_size;
    list link; /* for its owner */

    /* Private. */
    letter letter;
    relay *relay;
} response;

response *response_create(void);
/* On any thread. Accepts NULL. */
void response_free(response *r);

/* How a call has failed. */
typedef struct verdict {
    rpc_status status;
    error error;
} verdict;

verdict *verdict_create(const error *err);

extern const error deadline_passed;

typedef struct call_events {
    /* This must set the relay's `call`, or else finish it. */
    void (*begun)(void *service, relay *r);
    void (*message)(void *call, rpc_message *m);
    /* No message follows. `fault` is NULL unless the call must fail after those that came. */
    void (*ended)(void *call, const error *fault);
    /* The stream has left. Finish, though nobody hears of it. */
    void (*gone)(void *call, const error *why);
} call_events;

typedef struct stream_events {
    void (*response)(void *stream, response *r);
    /* No response follows. The verdict is the relay's. */
    void (*finished)(void *stream);
} stream_events;

struct relay {
    /* The stream sets these before relay_begin(), and then they stay as they are. */
    metadata metadata;
    client_socket *client; /* for the call to use only in `begun` */
    uint64_t deadline;     /* by grpc-timeout, or UINT64_MAX */
    const call_events *to_call;
    const stream_events *to_stream;
    void *service;

    void *stream, *call; /* each for its own thread; NULL once it has left */

    /* The call's, and from `finished` on the stream's. */
    verdict *verdict; /* NULL for success */
    bool closes_connection;

    /* Private. */
    size_t thread;
    atomic_size_t holds;
    bool has_begun;
    verdict *fault, *why_gone;
    letter begun, ended, gone, finished;
};

/* For the stream. */

relay *relay_create(client_socket *client);
void relay_begin(relay *r);
void relay_message(relay *r, rpc_message *m);
void relay_end(relay *r, const error *fault);
/* `why` is NULL if the call has finished. The stream may go on reading the relay until it drops it.
 */
void relay_leave(relay *r, const error *why);
void relay_drop(relay *r);

/* For the call. */

void relay_respond(relay *r, response *answer);
/* Takes over the verdict, which is NULL for success. The call must then forget the relay. */
void relay_finish(relay *r, verdict *v);
