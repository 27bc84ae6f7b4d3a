#include "server/grpc/socket.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The most that a TLS record holds. */
#define RECORD_SIZE (16 * KIB)
/* An outbox that has grown beyond this is not kept. */
#define KEPT_OUTBOX (16 * KIB)

#define LEAST_AWAITED (32 * KIB)
#define MOST_AWAITED (256 * KIB)

enum { PIECES_PER_WRITE = 64 };

static bool start_tls(h2_socket *s, const certificate *c) {
    const gnutls_datum_t h2 = {(unsigned char *)"h2", 2};
    if (gnutls_init(&s->tls, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0) {
        s->tls = NULL;
        return false;
    }
    certificate_present(c, s->tls);
    gnutls_transport_set_int(s->tls, s->fd);
    return gnutls_priority_set_direct(s->tls, TLS_PRIORITIES, NULL) == 0 &&
           gnutls_alpn_set_protocols(s->tls, &h2, 1, GNUTLS_ALPN_MANDATORY) == 0;
}

bool socket_open(h2_socket *s, const client_socket *client) {
    *s = (h2_socket){.fd = client->fd, .low_water = 1};
    /* Without the first, a small reply waits 40 ms for an acknowledgement. Without the second, an
     * idle stream whose client has vanished would stay for ever. */
    setsockopt(s->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(s->fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    return !client->certificate || start_tls(s, client->certificate);
}

void socket_close(h2_socket *s, bool resets) {
    if (resets)
        setsockopt(s->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    if (s->tls) gnutls_deinit(s->tls);
    reply_free(&s->outbox);
    close(s->fd);
}

static socket_result result_of(const h2_socket *s, ssize_t count) {
    if (count >= 0) return count > 0 ? SOCKET_DONE : SOCKET_CLOSED;
    bool waits = s->tls ? count == GNUTLS_E_AGAIN || count == GNUTLS_E_INTERRUPTED
                        : errno == EAGAIN || errno == EINTR;
    return waits ? SOCKET_WAITS : SOCKET_CLOSED;
}

socket_result socket_shake_hands(h2_socket *s, bool *wants_write) {
    int failure = gnutls_handshake(s->tls);
    if (failure == 0) return SOCKET_DONE;
    *wants_write = gnutls_record_get_direction(s->tls);
    socket_result result = result_of(s, failure);
    if (result == SOCKET_CLOSED) gnutls_alert_send_appropriate(s->tls, failure);
    return result;
}

socket_result socket_read(h2_socket *s, char *room, size_t size, size_t *got) {
    ssize_t count;
    *got = 0;
    /* Only whole records are taken, since nothing would say that the rest of one is waiting. */
    do {
        count = s->tls ? gnutls_record_recv(s->tls, room + *got, size - *got)
                       : recv(s->fd, room, size, 0);
        *got += (size_t)MAX(count, 0);
    } while (s->tls && count > 0 && size - *got >= RECORD_SIZE);
    return *got > 0 ? SOCKET_DONE : result_of(s, count);
}

void socket_await(h2_socket *s, size_t size) {
    /* GnuTLS may hold most of a record already. */
    size_t sure = MIN(size, MOST_AWAITED) - (s->tls ? MIN(size, RECORD_SIZE) : 0);
    int low_water = sure < LEAST_AWAITED ? 1 : (int)sure;
    if (low_water != s->low_water)
        setsockopt(s->fd, SOL_SOCKET, SO_RCVLOWAT, &low_water, sizeof low_water);
    s->low_water = low_water;
}

void socket_put(h2_socket *s, bytes data) {
    buffer_append(&s->outbox.body, data.data, data.size);
    s->queued += data.size;
}

/* Under TLS, each piece would be a record of its own. */
void socket_lend(h2_socket *s, bytes data) {
    if (s->tls)
        buffer_append(&s->outbox.body, data.data, data.size);
    else
        reply_lend(&s->outbox, data);
    s->queued += data.size;
}

/* GnuTLS keeps a record that the socket has refused, and must then be asked with the very same
 * bytes or with none. The outbox may have grown and moved meanwhile. */
static ssize_t write_record(h2_socket *s) {
    ssize_t count =
        s->has_record_waiting
            ? gnutls_record_send(s->tls, NULL, 0)
            : gnutls_record_send(s->tls, s->outbox.body.data + s->sent, s->queued - s->sent);
    s->has_record_waiting = result_of(s, count) == SOCKET_WAITS;
    return count;
}

static ssize_t write_some(h2_socket *s) {
    if (s->tls) return write_record(s);
    struct iovec pieces[PIECES_PER_WRITE];
    size_t count = 0;
    for (size_t at = s->sent; at < s->queued && count < COUNT_OF(pieces); count++) {
        bytes piece = reply_piece_at(&s->outbox, at);
        pieces[count] = (struct iovec){(void *)piece.data, piece.size};
        at += piece.size;
    }
    return sendmsg(s->fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count}, MSG_NOSIGNAL);
}

static void keep_unsent(h2_socket *s) {
    if (s->sent < s->queued && s->outbox.loans.size == 0) return;
    reply old = s->outbox;
    size_t at = s->sent, end = s->queued;
    s->outbox.body.size = s->outbox.loans.size = s->queued = s->sent = 0;
    if (at == end && old.body.capacity <= KEPT_OUTBOX) return;

    s->outbox = (reply){0};
    while (at + s->queued < end)
        socket_put(s, reply_piece_at(&old, at + s->queued));
    reply_free(&old);
}

socket_result socket_flush(h2_socket *s) {
    socket_result result = SOCKET_DONE;
    while (result == SOCKET_DONE && s->sent < s->queued) {
        ssize_t count = write_some(s);
        result = result_of(s, count);
        s->sent += (size_t)MAX(count, 0);
    }
    keep_unsent(s);
    return result;
}

void socket_finish_writing(h2_socket *s) {
    if (s->tls) {
        gnutls_bye(s->tls, GNUTLS_SHUT_WR);
        gnutls_deinit(s->tls);
        s->tls = NULL;
    }
    shutdown(s->fd, SHUT_WR);
    socket_await(s, 0);
}

bool socket_is_delivered(const h2_socket *s) {
    int unacknowledged = 0;
    ioctl(s->fd, SIOCOUTQ, &unacknowledged);
    return unacknowledged == 0;
}
