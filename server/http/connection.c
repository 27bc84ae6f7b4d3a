#include "server/http/connection.h"

#include <stdlib.h>

#include "server/http/idle_memory.h"
#include "server/http/private.h"
#include "server/http/response.h"

#define SWEEP_EVERY (50 * MILLISECOND)

/* Getting memory back costs more than a small request, so the most recent keep theirs. */
enum { KEPT_WARM = 64, MOST_COOLED_AT_ONCE = 256 };

connection *connection_of(struct MHD_Connection *library) {
    return MHD_get_connection_info(library, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void move(connection *c, phase next) {
    httpd *h = c->httpd;
    h->warm_count -= c->phase == PHASE_WARM;
    h->warm_count += next == PHASE_WARM;
    c->phase = next;
    list_remove(&c->link);
    list_append(&h->phases[next], &c->link);
}

void connection_enter(connection *c, phase next) {
    move(c, next);
    c->since = loop_time();
}

void connection_refuse(connection *c, const error *why) {
    char id[MADE_ID_SIZE + 1];
    id_source_next(&c->httpd->ids, id);
    reply r = reply_of_error(why);
    c->httpd->plan.responses[r.status]++;
    if (c->httpd->plan.access_log)
        access_log_write(&(access_record){.connection = c,
                                          .request_id = id,
                                          .status = r.status,
                                          .sent = r.body.size,
                                          .duration = loop_time() - c->since});
    response_interject(c, &r, id);
    connection_enter(c, PHASE_REFUSED);
}

void connection_cut(connection *c) {
    shutdown(c->socket, SHUT_RDWR);
    handshake_resume(c);
    connection_enter(c, PHASE_CUT);
}

void connection_reset(connection *c) {
    setsockopt(c->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
               sizeof(struct linger));
    connection_cut(c);
}

static void close_idle(connection *c) {
    if (c->session) gnutls_bye(c->session, GNUTLS_SHUT_WR);
    connection_cut(c);
}

static void refuse_slow_headers(connection *c) {
    error err;
    error_format(&err, ERR_TOO_SLOW,
                 "the headers did not arrive within %g seconds (--client-timeout)",
                 clock_seconds(c->httpd->plan.client_timeout));
    connection_refuse(c, &err);
}

static void expire(httpd *h, phase which, uint64_t allowed, void (*end)(connection *)) {
    LIST_EACH (&h->phases[which], connection, link, c) {
        if (loop_time() - c->since < allowed) return;
        end(c);
    }
}

static void cool(httpd *h) {
    /* A block that the library has just unmapped may by now be a pool thread's, and being written.
     */
    size_t budget = uv_default_loop()->active_reqs.count == 0 ? MOST_COOLED_AT_ONCE : 0;
    LIST_EACH (&h->phases[PHASE_WARM], connection, link, c) {
        if (h->warm_count <= KEPT_WARM || budget-- == 0 || loop_time() - c->since < SWEEP_EVERY)
            return;
        idle_memory_release(c->memory, CONNECTION_MEMORY);
        move(c, PHASE_COLD);
    }
}

static void sweep(uv_timer_t *timer) {
    httpd *h = timer->data;
    expire(h, PHASE_HANDSHAKE, h->plan.client_timeout, connection_cut);
    for (phase idle = PHASE_NEW; idle <= PHASE_COLD; idle++)
        expire(h, idle, h->plan.idle_timeout, close_idle);
    expire(h, PHASE_HEADERS, h->plan.client_timeout, refuse_slow_headers);
    expire(h, PHASE_REFUSED, LEAST_LINGER, connection_cut);
    cool(h);
    if (h->connection_count > 0) timer_once(timer, sweep, SWEEP_EVERY);
}

static connection *create(httpd *h, struct MHD_Connection *library) {
    connection *c = xmalloc(sizeof *c);
    *c = (connection){
        .httpd = h,
        .library = library,
        .socket = MHD_get_connection_info(library, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .opened = loop_time()};
    list_init(&c->link);
    list_init(&c->spare_link);
    connection_enter(c, h->plan.tls ? PHASE_HANDSHAKE : PHASE_NEW);
    if (h->plan.tls) handshake_begin(c);
    admission_enter(c);
    timer_ensure(h->sweep, sweep, SWEEP_EVERY);
    return c;
}

static void destroy(connection *c) {
    move(c, PHASE_CUT);
    list_remove(&c->link);
    admission_leave(c);
    certificate_release(c->certificate);
    free(c);
}

void connection_on_change(void *context, struct MHD_Connection *library, void **state,
                          enum MHD_ConnectionNotificationCode change) {
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *state = create(context, library);
    else
        destroy(*state);
}

void *connection_on_request_line(void *context, const char *url, struct MHD_Connection *library) {
    (void)context;
    connection *c = connection_of(library);
    c->url_size = url ? strlen(url) : 0;
    if (c->phase < PHASE_HEADERS) connection_enter(c, PHASE_HEADERS);
    return NULL;
}

bool connection_begin_request(connection *c, const char *method) {
    if (c->phase > PHASE_BUSY) return false;
    if (!c->memory) c->memory = idle_memory_find(method);
    move(c, PHASE_BUSY);
    return true;
}

void connection_end_request(connection *c) {
    if (c->phase <= PHASE_BUSY) connection_enter(c, PHASE_WARM);
}

address_text connection_peer(const connection *c) {
    const struct sockaddr *peer =
        MHD_get_connection_info(c->library, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    address_text out = {""};
    uv_ip_name(peer, out.text, sizeof out.text);
    return out;
}
