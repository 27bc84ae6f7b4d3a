/* The library never learns that a TLS handshake has read all there is, and would spin until the
 * client's next message. So between messages the connection is suspended, and the loop waits.
 * The library's manual allows that only inside its callbacks, of which a handshake has none; here
 * it has no thread of its own, and is between runs. */
#include "server/http/private.h"

void handshake_begin(connection *c) {
    c->session =
        MHD_get_connection_info(c->library, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    c->certificate = certificate_lend(*c->httpd->plan.tls, c->session);
    c->httpd->handshakes_moved = true;
}

static bool is_over(const connection *c) {
    char *description = gnutls_session_get_desc(c->session);
    bool over = description;
    gnutls_free(description);
    return over;
}

void handshake_resume(connection *c) {
    if (!c->parked) return;
    loop_free_handle(c->parked);
    c->parked = NULL;
    c->httpd->handshakes_moved = true;
    MHD_resume_connection(c->library);
    httpd_wake(c->httpd);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    handshake_resume(poll->data);
}

static void park(connection *c) {
    MHD_suspend_connection(c->library);
    uv_poll_init(uv_default_loop(), c->parked = loop_new_handle(UV_POLL, c), c->socket);
    uv_poll_start(c->parked, gnutls_record_get_direction(c->session) ? UV_WRITABLE : UV_READABLE,
                  on_ready);
}

void handshakes_park(httpd *h) {
    if (!h->handshakes_moved) return;
    h->handshakes_moved = false;
    LIST_EACH (&h->phases[PHASE_HANDSHAKE], connection, link, c) {
        if (c->parked) continue;
        if (is_over(c))
            connection_enter(c, PHASE_NEW);
        else
            park(c);
    }
}

void handshakes_abort(httpd *h) {
    LIST_EACH (&h->phases[PHASE_HANDSHAKE], connection, link, c)
        connection_cut(c);
}
