/* One client's socket, and how long it may stay as it is. The library's own timeout is of no use
 * for that, because every byte that trickles in starts it again. */
#pragma once

#include <microhttpd.h>

#include "base/list.h"
#include "server/event/loop.h"
#include "server/http/httpd.h"

/* Half of this is read at a time. Less makes large bodies slow, and more makes small ones slow,
 * because the library clears it for every request. */
#define CONNECTION_MEMORY (128 * KIB)
/* How long a client that has been answered may go on sending. */
#define LEAST_LINGER (2 * SECOND)

typedef enum phase {
    PHASE_HANDSHAKE,
    PHASE_NEW,
    PHASE_WARM, /* between requests */
    PHASE_COLD, /* the same, with its memory given back */
    PHASE_HEADERS,
    PHASE_BUSY,    /* an exchange keeps the time */
    PHASE_REFUSED, /* answered before its headers were whole */
    PHASE_CUT,     /* the library is about to notice */
    PHASE_COUNT,
} phase;

typedef struct connection {
    httpd *httpd;
    struct MHD_Connection *library;
    int socket;
    phase phase;
    uint64_t since;
    list link;       /* among those in its phase, oldest first */
    list spare_link; /* empty unless it is over the limit */
    uint64_t opened;
    size_t url_size;
    void *memory; /* the library's, if it has been found */

    gnutls_session_t session; /* NULL without TLS */
    certificate *certificate;
    uv_poll_t *parked; /* while its handshake waits for the client */
} connection;

connection *connection_of(struct MHD_Connection *library);
void connection_enter(connection *c, phase next);
/* Takes the first byte of a request whose headers are whole. False if it has had its answer. */
bool connection_begin_request(connection *c, const char *method);
void connection_end_request(connection *c);

/* Answers a client whose headers are not whole. */
void connection_refuse(connection *c, const error *why);
/* Has the library close it. */
void connection_cut(connection *c);
/* The same, throwing away what the kernel has yet to send. */
void connection_reset(connection *c);

typedef struct address_text {
    char text[64];
} address_text;
address_text connection_peer(const connection *c);

/* The library's callbacks. */
void connection_on_change(void *context, struct MHD_Connection *library, void **state,
                          enum MHD_ConnectionNotificationCode change);
void *connection_on_request_line(void *context, const char *url, struct MHD_Connection *library);
