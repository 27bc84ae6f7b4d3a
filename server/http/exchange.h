/* One request and its response. Its owner hears of the body piece by piece, and must reply exactly
 * once. It may do so at any moment, and then hears no more and must forget the exchange. */
#pragma once

#include "server/http/reply.h"

typedef struct exchange exchange;

typedef struct exchange_events {
    void (*piece)(void *owner, bytes data);
    void (*received)(void *owner);
    /* The client has left, the deadline has passed, or the server is closing: reply now. */
    void (*aborted)(void *owner, const error *why);
} exchange_events;

#define UNKNOWN_LENGTH UINT64_MAX

void exchange_own(exchange *x, const exchange_events *events, void *owner);
/* Takes over what `r` holds. */
void exchange_reply(exchange *x, reply *r);

const char *exchange_method(const exchange *x);
/* Still percent-encoded, and without the query. */
const char *exchange_path(const exchange *x);
/* "NAME[:PORT]", from the target or else from Host. Empty if there is none, or more than one. */
bytes exchange_host(const exchange *x);
/* NULL if it is absent. */
const char *exchange_header(const exchange *x, const char *name);
/* Calls `take` for each of the query's parameters, decoded. One with no value is "true". */
typedef void parameter_taker(void *context, bytes name, bytes value);
void exchange_query(const exchange *x, parameter_taker *take, void *context);
/* What the client says its body holds. */
uint64_t exchange_length(const exchange *x);
uint64_t exchange_age(const exchange *x);

/* Fails if the connection is beyond the limit. It is then closed after the reply. */
bool exchange_check_room(exchange *x, error *err);
/* At the debug level, with the request's id and trace. */
void exchange_log_failure(const exchange *x, const error *err);

/* The rest is for httpd.c, which passes on what libmicrohttpd reports. */

struct admission;
struct connection;

/* All the exchanges of a server. */
typedef struct exchange_set exchange_set;

#define CHECK_EXCHANGES_EVERY (20 * MILLISECOND)

exchange_set *exchanges_create(struct admission *a);
/* It must be empty. */
void exchanges_destroy(exchange_set *set);
size_t exchanges_count(const exchange_set *set);
/* Whether some hover, and the others wait too; see waiting.h. */
bool exchanges_only_hover(const exchange_set *set);
/* Ends those whose deadline has passed, or whose client is slow or has left. */
void exchanges_check(exchange_set *set);
/* From now on, each reply closes its connection. */
void exchanges_drain(exchange_set *set);
void exchanges_abort(exchange_set *set, const error *why);

/* The calls of the access handler. False closes the connection. */
bool exchange_on_headers(exchange_set *set, struct connection *c, const char *method,
                         const char *target, const char *version, exchange **out);
void exchange_on_piece(exchange *x, bytes data);
/* When the body has ended, and then until there is a reply. */
bool exchange_on_whole(exchange *x);
/* Frees it. */
void exchange_on_end(exchange *x, bool completed);
