/* Who may connect, whatever the protocol. The main thread accepts clients, counts them, and hands
 * each to an I/O thread. Beyond the limit, a few spare connections are still accepted, each for one
 * request: that is how a probe gets its answer, and anyone else the reason. */
#pragma once

#include <sys/socket.h>

#include "server/access/certificate.h"
#include "server/event/io_threads.h"

typedef struct admission admission;

/* Several listeners may share one. */
typedef struct connection_limit {
    size_t most, count;
} connection_limit;

/* It lasts until the main thread hears of admission_leave(), and so for all earlier letters. */
typedef struct client_socket {
    int fd;
    struct sockaddr_storage address;
    socklen_t address_size;
    size_t thread;
    certificate *certificate; /* as of its arrival; NULL without TLS */
    void *connection;         /* the I/O thread's to use */

    /* Private. */
    admission *admission;
    letter letter; /* that takes it to its thread, and back */
    bool has_left; /* the I/O thread's */
    uint64_t opened;
    list spare_link;
    bool is_evicted;
    size_t holds;
} client_socket;

typedef struct admission_plan {
    connection_limit *limit;
    certificate *const *tls; /* where the current one is kept; NULL for none */
    /* Both are called on the socket's I/O thread. The first takes over the descriptor. */
    void (*connect)(void *context, client_socket *s);
    /* A spare must make way for others: tell its client why, if that can be done, and close it. */
    void (*evict)(client_socket *s, const error *why);
    void *context;
} admission_plan;

/* Takes over `listener`. */
admission *admission_open(int listener, const admission_plan *plan);
/* Closes the listener. The rest goes on working for the connections that are open. */
void admission_stop(admission *a);
bool admission_is_empty(const admission *a);
/* It must be stopped, and empty. */
void admission_close(admission *a);

/* Fails for a spare connection, unless there is room for it by now. */
bool admission_check(client_socket *s, error *err);
bool admission_is_spare(const client_socket *s);

/* For its I/O thread, in the callback that closes the descriptor. */
void admission_leave(client_socket *s);
