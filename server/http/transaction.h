/* One request and its response as its connection has them: what libmicrohttpd is told, how long
 * the client may take, and the line in the access log. For the connection's I/O thread. */
#pragma once

#include "server/http/connection.h"
#include "server/http/waiting.h"

typedef struct transaction transaction;

/* Those of one server on one thread. Each stays until it has its reply, even if its client left. */
typedef struct transaction_set {
    list members; /* oldest first */
    size_t count;
    waiting_room waiting;
    bool draining; /* each reply then closes its connection */
} transaction_set;

#define CHECK_TRANSACTIONS_EVERY (20 * MILLISECOND)

void transactions_init(transaction_set *set);
/* Whether some hover, and the others wait too; see waiting.h. */
bool transactions_only_hover(const transaction_set *set);
/* Ends those whose deadline has passed, or whose client is slow or has left. */
void transactions_check(transaction_set *set);
/* Leaves no connection suspended, until libmicrohttpd next runs. */
void transactions_abort(transaction_set *set, const error *why);

/* The calls of the access handler, of which this is the first. */
transaction *transaction_begin(transaction_set *set, connection *c, const char *method,
                               const char *target, const char *version);
/* False leaves the piece with libmicrohttpd, for later. */
bool transaction_take_piece(transaction *t, bytes data);
/* Each later one that brings no piece. False closes the connection. */
bool transaction_go_on(transaction *t);
/* libmicrohttpd has done with it. */
void transaction_end(transaction *t, bool completed);
