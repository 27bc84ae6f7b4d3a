/* One request and its response, on their way between an I/O thread and the main thread.
 *
 *      I/O thread                   main thread
 *      the head has arrived    -->  the plan's begin(), which replies or owns the exchange
 *      a large body may come   <--  it is owned
 *      the body has ended      -->  received()
 *      the reply is sent       <--  exchange_reply()
 *
 * A small body is gathered without waiting, so most requests cross once each way. The owner must
 * reply exactly once. It may do so at any moment, and must then forget the exchange. */
#pragma once

#include "server/http/reply.h"

typedef struct exchange exchange;

typedef struct exchange_events {
    /* On either thread. Failing ends the body, with that error. */
    bool (*piece)(void *owner, bytes data, error *err);
    /* The body has ended, and is whole if `err` is NULL. This comes even after the reply, and until
     * it does, what piece() uses must last and be left alone. */
    void (*received)(void *owner, const error *err);
    /* Since then the client has left, the deadline has passed, or the server is closing. */
    void (*aborted)(void *owner, const error *why);
} exchange_events;

#define UNKNOWN_LENGTH UINT64_MAX

/* Only in begin(). */
void exchange_own(exchange *x, const exchange_events *events, void *owner);
/* Only in begin(). Fails if the connection is beyond the limit, and so closes after the reply. */
bool exchange_check_room(exchange *x, error *err);
/* Takes over what `r` holds. */
void exchange_reply(exchange *x, reply *r);

const char *exchange_method(const exchange *x);
/* Still percent-encoded, and without the query. */
const char *exchange_path(const exchange *x);
/* "NAME[:PORT]", from the target or else from Host. Empty if there is none, or more than one. */
bytes exchange_host(const exchange *x);
/* NULL if it is absent. */
const char *exchange_header(const exchange *x, const char *name);
/* The one that the reply and the logs have. */
const char *exchange_request_id(const exchange *x);
/* Empty if there is none, or more than one. */
bytes exchange_traceparent(const exchange *x);
/* Calls `take` for each of the query's parameters, decoded. One with no value is "true". */
typedef void parameter_taker(void *context, bytes name, bytes value);
void exchange_query(const exchange *x, parameter_taker *take, void *context);
/* What the client says its body holds. */
uint64_t exchange_length(const exchange *x);

/* At the debug level, with the request's id and trace. */
void exchange_log_failure(const exchange *x, const error *err);

/* The rest is for the I/O thread. */

struct client_socket;
struct request_head;
struct httpd_plan;

typedef struct exchange_origin {
    const struct httpd_plan *plan;
    struct client_socket *socket;
    const struct request_head *head; /* borrowed until the reply */
    /* Only for a body that is large, or whose client waits to be asked for it. */
    void (*owned)(void *context);
    /* Takes over what `r` holds, and forgets the exchange. */
    void (*replied)(void *context, reply *r, bool ends_connection);
    void *context;
} exchange_origin;

exchange *exchange_start(const exchange_origin *origin);
/* Whether so much more of the body should wait until the exchange is owned or has its reply. */
bool exchange_is_full(const exchange *x, size_t more);
void exchange_feed(exchange *x, bytes data);
void exchange_end_body(exchange *x);
/* Has the owner reply soon. Only the first call counts. */
void exchange_abort(exchange *x, const error *why);
