/* One client's socket, and all those of a site by what they are doing. libmicrohttpd owns the
 * socket, and says when a connection begins and ends. For its I/O thread. */
#pragma once

#include <microhttpd.h>

#include "server/http/hangups.h"
#include "server/http/plan.h"
#include "server/http/request_id.h"
#include "server/http/shard.h"

/* How long a client that has been answered may go on sending. */
#define LEAST_LINGER (2 * SECOND)

typedef enum phase {
    PHASE_UNSTARTED, /* libmicrohttpd has yet to say that it has taken it */
    PHASE_HANDSHAKE,
    PHASE_IDLE,
    PHASE_HEADERS,
    PHASE_BUSY,    /* a transaction keeps the time */
    PHASE_REFUSED, /* answered before its headers were whole */
    PHASE_CUT,     /* libmicrohttpd is about to notice */
    PHASE_COUNT,
} phase;

typedef struct connection_set {
    const httpd_plan *plan;
    list phases[PHASE_COUNT]; /* each oldest first */
    size_t count, handshake_count;
    hangup_watch hangups;
    id_source ids; /* for their requests */
} connection_set;

typedef struct connection {
    connection_set *set;
    shard *shard;
    struct MHD_Connection *library;
    client_socket *client;
    int socket;
    hangup hangup;
    phase phase;
    uint64_t since;
    list link;                         /* among those in its phase */
    size_t url_size, least_parameters; /* of its latest request */

    gnutls_session_t session; /* NULL without TLS */
} connection;

/* Borrows `plan`. Sets errno if it fails, and then needs no closing. */
bool connections_open(connection_set *set, const httpd_plan *plan);
void connections_close(connection_set *set);
/* Changes whenever a request or a reply in that shard moves a TLS record. */
uint64_t connections_count_records(const connection_set *set, const shard *s);

/* Gives the socket to libmicrohttpd, which starts the connection by its next run, or else has
 * closed the socket without a word. */
void connection_create(connection_set *set, shard *s, client_socket *client);
connection *connection_start(connection_set *set, struct MHD_Connection *library);
void connections_drop_unstarted(connection_set *set);
void connection_destroy(connection *c);
connection *connection_of(struct MHD_Connection *library);
const struct sockaddr *connection_peer(const connection *c);

void connection_enter(connection *c, phase next);
/* Moves it on if its handshake is over, which libmicrohttpd does not report. */
void connection_check_handshake(connection *c);

/* Sends "100 Continue", for an HTTP/1.1 request whose reply has not begun. */
void connection_send_continue(connection *c);
/* Has libmicrohttpd close it. */
void connection_cut(connection *c);
/* The same, throwing away what the kernel has yet to send. */
void connection_reset(connection *c);
