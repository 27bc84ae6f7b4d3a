/* A client's socket, plain or under TLS, and what waits to be written to it. Nothing here blocks.
 * For its I/O thread. */
#pragma once

#include "server/http/admission.h"
#include "server/http/reply.h"

typedef enum socket_result { SOCKET_DONE, SOCKET_WAITS, SOCKET_CLOSED } socket_result;

typedef struct h2_socket {
    int fd;
    gnutls_session_t tls; /* or NULL */
    reply outbox;         /* only its body and its loans */
    int low_water;
    bool has_record_waiting; /* in GnuTLS */
    size_t queued, sent;     /* of the outbox */
} h2_socket;

/* Takes over the descriptor. Close it whether this succeeds or not. */
bool socket_open(h2_socket *s, const client_socket *client);
/* With `resets`, what the kernel has yet to send is thrown away. */
void socket_close(h2_socket *s, bool resets);

/* While it waits, `*wants_write` says for what. */
socket_result socket_shake_hands(h2_socket *s, bool *wants_write);

/* Fills as much of `room` as it can, which is something if it is done. */
socket_result socket_read(h2_socket *s, char *room, size_t size, size_t *got);

/* Has it count as readable only once a good part of so many bytes is there. Being woken for each
 * packet costs more than copying it. With 0, any byte will do again. */
void socket_await(h2_socket *s, size_t size);

void socket_put(h2_socket *s, bytes data);
/* The data must last until the next flush, which copies what it cannot send. */
void socket_lend(h2_socket *s, bytes data);
socket_result socket_flush(h2_socket *s);

/* Says that nothing more will be written. What is read from then on is not decrypted. */
void socket_finish_writing(h2_socket *s);
/* Whether the client has acknowledged all that was written. */
bool socket_is_delivered(const h2_socket *s);
