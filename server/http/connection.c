#include "server/http/connection.h"

#include <stdlib.h>

#include "server/http/tcp.h"

bool connections_open(connection_set *set, const httpd_plan *plan) {
    *set = (connection_set){.plan = plan};
    for (phase p = 0; p < PHASE_COUNT; p++)
        list_init(&set->phases[p]);
    id_source_init(&set->ids);
    return hangups_open(&set->hangups);
}

void connections_close(connection_set *set) {
    hangups_close(&set->hangups);
}

static uint64_t count_records(const connection *c, bool received) {
    uint64_t number = 0;
    gnutls_record_get_state(c->session, received, NULL, NULL, NULL, (unsigned char *)&number);
    return be64toh(number);
}

uint64_t connections_count_records(const connection_set *set, const shard *s) {
    uint64_t sum = 0;
    for (phase p = PHASE_HEADERS; p <= PHASE_REFUSED; p++)
        LIST_EACH (&set->phases[p], connection, link, c)
            if (c->shard == s) sum += count_records(c, true) + count_records(c, false);
    return sum;
}

static void leave_phase(connection *c) {
    c->set->handshake_count -= c->phase == PHASE_HANDSHAKE;
    c->shard->handshake_count -= c->phase == PHASE_HANDSHAKE;
    list_remove(&c->link);
}

void connection_enter(connection *c, phase next) {
    leave_phase(c);
    c->phase = next;
    c->since = loop_time();
    c->set->handshake_count += next == PHASE_HANDSHAKE;
    c->shard->handshake_count += next == PHASE_HANDSHAKE;
    list_append(&c->set->phases[next], &c->link);
}

void connection_create(connection_set *set, shard *s, client_socket *client) {
    connection *c = client->connection = xmalloc(sizeof *c);
    *c = (connection){.set = set, .shard = s, .client = client, .socket = client->fd};
    /* Before any whose socket was closed unstarted, and had the same number. */
    list_insert_before(set->phases[PHASE_UNSTARTED].next, &c->link);
    set->count++;
    s->connection_count++;
    MHD_add_connection(s->pump.library, client->fd, connection_peer(c), client->address_size);
    pump_wake(&s->pump);
}

static connection *find_unstarted(connection_set *set, int socket) {
    LIST_EACH (&set->phases[PHASE_UNSTARTED], connection, link, c)
        if (c->socket == socket) return c;
    abort();
}

connection *connection_start(connection_set *set, struct MHD_Connection *library) {
    connection *c = find_unstarted(
        set, MHD_get_connection_info(library, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    c->library = library;
    hangups_add(&set->hangups, c->socket, &c->hangup);
    if (c->client->certificate) {
        c->session =
            MHD_get_connection_info(library, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        certificate_present(c->client->certificate, c->session);
    }
    connection_enter(c, c->session ? PHASE_HANDSHAKE : PHASE_IDLE);
    return c;
}

void connection_destroy(connection *c) {
    c->set->count--;
    c->shard->connection_count--;
    leave_phase(c);
    if (c->library) hangups_remove(&c->set->hangups, &c->hangup);
    admission_leave(c->client);
    free(c);
}

void connections_drop_unstarted(connection_set *set) {
    LIST_EACH (&set->phases[PHASE_UNSTARTED], connection, link, c)
        connection_destroy(c);
}

connection *connection_of(struct MHD_Connection *library) {
    return MHD_get_connection_info(library, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

const struct sockaddr *connection_peer(const connection *c) {
    return (const struct sockaddr *)&c->client->address;
}

void connection_check_handshake(connection *c) {
    char *description = c->phase == PHASE_HANDSHAKE ? gnutls_session_get_desc(c->session) : NULL;
    if (description) connection_enter(c, PHASE_IDLE);
    gnutls_free(description);
}

void connection_send_continue(connection *c) {
    if (!tcp_has_room(c->socket)) return;
    bytes line = bytes_of("HTTP/1.1 100 Continue\r\n\r\n");
    ssize_t sent = c->session ? gnutls_record_send(c->session, line.data, line.size)
                              : send(c->socket, line.data, line.size, MSG_NOSIGNAL);
    /* Half of it would garble the reply. */
    if (sent != (ssize_t)line.size) connection_reset(c);
}

void connection_cut(connection *c) {
    shutdown(c->socket, SHUT_RDWR);
    connection_enter(c, PHASE_CUT);
}

void connection_reset(connection *c) {
    setsockopt(c->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
               sizeof(struct linger));
    connection_cut(c);
}
