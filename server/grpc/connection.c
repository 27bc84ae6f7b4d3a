#include "server/grpc/connection.h"

#include <stdlib.h>

#include "server/event/loop.h"
#include "server/grpc/session.h"
#include "server/http/pace.h"
#include "server/http/tcp.h"

#define CHECK_EVERY (20 * MILLISECOND)
/* When draining, how long a client is given for the calls that it has already sent. */
#define LAST_CALLS (100 * MILLISECOND)
#define READ_SIZE (128 * KIB)
/* Less is quicker to copy than to read by itself. */
#define WORTH_PLACING (32 * KIB)

/* Then the other connections have their turn. */
enum { READS_PER_TURN = 8, WRITES_PER_TURN = 8 };

struct h2_connections {
    const grpc_plan *plan;
    list members;
    uv_timer_t *check;
    id_source ids;
    bool is_draining;
    char room[READ_SIZE];
};

typedef enum link_stage {
    LINK_HANDSHAKE,
    LINK_OPEN,
    /* Closing a socket with unread bytes resets it, and the client may lose its last replies. */
    LINK_LINGERING,
    LINK_CLOSED, /* it only waits for its letter */
} link_stage;

typedef struct h2_connection {
    h2_connections *all;
    list link;
    link_stage stage;
    uint64_t since, warned_at;
    h2_socket socket;
    h2_session session;
    uv_poll_t *poll;
    int watched;

    /* While the socket takes nothing, nothing is read, or what answers it would pile up. */
    bool is_blocked;
    pace pace;
    letter flush;
    bool flush_is_due;
} h2_connection;

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(h2_connection *c, int events) {
    if (c->watched != events) uv_poll_start(c->poll, events, on_ready);
    c->watched = events;
}

static void destroy(h2_connection *c) {
    session_close(&c->session);
    loop_free_handle(c->poll);
    socket_close(&c->socket, c->is_blocked);
    admission_leave(c->session.streams.client);
    list_remove(&c->link);
    c->stage = LINK_CLOSED;
    if (!c->flush_is_due) free(c);
}

static void linger(h2_connection *c) {
    socket_flush(&c->socket);
    session_close(&c->session);
    socket_finish_writing(&c->socket);
    c->stage = LINK_LINGERING;
    c->since = clock_now();
    watch(c, UV_READABLE);
}

static void flush(h2_connection *c) {
    socket_result result = SOCKET_DONE;
    bool has_more = true;
    for (size_t i = 0; has_more && result == SOCKET_DONE && i < WRITES_PER_TURN; i++) {
        has_more = session_send(&c->session);
        result = socket_flush(&c->socket);
        streams_free_spent(&c->session.streams);
    }
    c->is_blocked = result == SOCKET_WAITS;
    if (!c->is_blocked) c->pace = (pace){0};
    if (result == SOCKET_CLOSED)
        destroy(c);
    else if (c->is_blocked || has_more)
        watch(c, c->is_blocked ? UV_WRITABLE : UV_READABLE | UV_WRITABLE);
    else if (session_is_over(&c->session))
        linger(c);
    else
        watch(c, UV_READABLE);
}

static void on_flush_due(letter *l) {
    h2_connection *c = CONTAINER_OF(l, h2_connection, flush);
    c->flush_is_due = false;
    if (c->stage == LINK_CLOSED)
        free(c);
    else if (c->stage == LINK_OPEN && c->is_blocked)
        streams_free_spent(&c->session.streams);
    else if (c->stage == LINK_OPEN)
        flush(c);
}

/* All the replies of one turn then leave in one write. */
static void flush_soon(stream_set *streams) {
    h2_connection *c = CONTAINER_OF(streams, h2_connection, session.streams);
    if (!c->flush_is_due) post_to_io(streams->client->thread, &c->flush, on_flush_due);
    c->flush_is_due = true;
}

/* Where to read to. GnuTLS must be given room for whole records. */
static message_gap choose_room(const h2_connection *c) {
    message_gap next = {0};
    if (c->stage == LINK_OPEN && !c->socket.tls) next = session_next_place(&c->session);
    return next.size >= WORTH_PLACING ? next : (message_gap){READ_SIZE, c->all->room};
}

static void read_and_flush(h2_connection *c) {
    bool has_more = true;
    for (size_t i = 0, got; has_more && i < READS_PER_TURN; i++) {
        message_gap room = choose_room(c);
        if (socket_read(&c->socket, room.place, room.size, &got) == SOCKET_CLOSED) {
            destroy(c);
            return;
        }
        if (c->stage == LINK_OPEN && !session_receive(&c->session, (bytes){room.place, got}))
            linger(c);
        has_more = c->socket.tls ? got > room.size / 2 : got == room.size;
    }
    if (c->stage != LINK_OPEN) return;
    socket_await(&c->socket, session_awaited(&c->session));
    flush(c);
}

static void shake_hands(h2_connection *c) {
    bool wants_write = false;
    socket_result result = socket_shake_hands(&c->socket, &wants_write);
    if (result == SOCKET_DONE) c->stage = LINK_OPEN;
    if (result == SOCKET_CLOSED)
        destroy(c);
    else
        watch(c, wants_write ? UV_WRITABLE : UV_READABLE);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    h2_connection *c = poll->data;
    if (status < 0)
        destroy(c);
    else if (c->stage == LINK_HANDSHAKE)
        shake_hands(c);
    else if (events & UV_READABLE)
        read_and_flush(c);
    else
        flush(c);
}

/* Where the kernel does not count, only the deadline holds. */
static bool reader_keeps_pace(h2_connection *c, const options *o, uint64_t now) {
    if (!pace_is_due(&c->pace, now)) return true;
    uint64_t delivered;
    bool is_known = tcp_delivered(c->socket.fd, &delivered);
    return pace_is_kept(&c->pace, delivered, o->client_timeout, now) ||
           (!is_known && now - c->pace.began < o->timeout);
}

static bool is_overdue(h2_connection *c, uint64_t now) {
    const options *o = c->all->plan->options;
    if (c->stage == LINK_LINGERING)
        return socket_is_delivered(&c->socket) || now - c->since >= o->client_timeout;
    if (c->is_blocked) return !reader_keeps_pace(c, o, now);
    if (c->stage == LINK_HANDSHAKE && c->warned_at) return now - c->warned_at >= LAST_CALLS;
    return c->session.headers_began && now - c->session.headers_began >= o->client_timeout;
}

static void check_open(h2_connection *c, uint64_t now) {
    h2_session *s = &c->session;
    bool is_idle = list_empty(&s->streams.members) &&
                   now - s->idle_since >= c->all->plan->options->idle_timeout;
    if (is_idle || (c->warned_at && now - c->warned_at >= LAST_CALLS)) {
        session_go_away(s, is_idle ? "idle (--idle-timeout)" : "the server is shutting down");
        streams_cut_off(&s->streams);
        flush_soon(&s->streams);
    }
    /* A client may pause in one message, and send others meanwhile. */
    socket_await(&c->socket, 0);
    streams_check(&s->streams, c->is_blocked, now);
}

static void check_all(uv_timer_t *timer) {
    h2_connections *all = timer->data;
    uint64_t now = clock_now();
    LIST_EACH (&all->members, h2_connection, link, c) {
        if (is_overdue(c, now))
            destroy(c);
        else if (c->stage == LINK_OPEN)
            check_open(c, now);
    }
    if (!list_empty(&all->members)) timer_once(timer, check_all, CHECK_EVERY);
}

h2_connections *h2_connections_open(const grpc_plan *plan) {
    h2_connections *all = xcalloc(1, sizeof *all);
    all->plan = plan;
    all->check = loop_new_timer(all);
    list_init(&all->members);
    id_source_init(&all->ids);
    return all;
}

static void warn(h2_connection *c) {
    c->warned_at = clock_now();
    if (c->stage != LINK_OPEN) return;
    session_warn(&c->session);
    flush_soon(&c->session.streams);
}

void h2_connections_add(h2_connections *all, client_socket *client) {
    h2_connection *c = client->connection = xmalloc(sizeof *c);
    *c = (h2_connection){.all = all,
                         .stage = client->certificate ? LINK_HANDSHAKE : LINK_OPEN,
                         .session.streams = {.plan = all->plan,
                                             .client = client,
                                             .socket = &c->socket,
                                             .ids = &all->ids,
                                             .wake = flush_soon},
                         .poll = loop_new_handle(UV_POLL, c)};
    list_append(&all->members, &c->link);
    bool ok = socket_open(&c->socket, client);
    ok &= session_open(&c->session);
    if (uv_poll_init(loop_current(), c->poll, client->fd) != 0) {
        free(c->poll);
        c->poll = NULL;
    }
    if (!ok || !c->poll) {
        destroy(c);
        return;
    }
    watch(c, UV_READABLE);
    if (all->is_draining) warn(c);
    timer_ensure(all->check, check_all, CHECK_EVERY);
}

void h2_connection_evict(client_socket *client, const error *why) {
    h2_connection *c = client->connection;
    if (c->stage == LINK_OPEN) {
        session_go_away(&c->session, why->text);
        session_send(&c->session);
        socket_flush(&c->socket);
    }
    destroy(c);
}

void h2_connections_drain(h2_connections *all) {
    all->is_draining = true;
    LIST_EACH (&all->members, h2_connection, link, c)
        warn(c);
}

void h2_connections_abort(h2_connections *all) {
    static const error closing = {ERR_UNAVAILABLE, "the server is shutting down"};
    LIST_EACH (&all->members, h2_connection, link, c) {
        if (c->stage != LINK_OPEN) continue;
        session_go_away(&c->session, closing.text);
        streams_abort(&c->session.streams, &closing);
        flush_soon(&c->session.streams);
    }
}

void h2_connections_cut(h2_connections *all) {
    LIST_EACH (&all->members, h2_connection, link, c)
        destroy(c);
}

void h2_connections_close(h2_connections *all) {
    loop_free_handle(all->check);
    free(all);
}
