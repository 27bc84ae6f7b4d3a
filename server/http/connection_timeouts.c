#include "server/http/connection_timeouts.h"

#include "server/http/refusal.h"

static void close_idle(connection *c) {
    if (c->session) gnutls_bye(c->session, GNUTLS_SHUT_WR);
    connection_cut(c);
}

static void refuse_slow_headers(connection *c) {
    error err;
    error_format(&err, ERR_TOO_SLOW,
                 "the headers did not arrive within %g seconds (--client-timeout)",
                 clock_seconds(c->set->plan->client_timeout));
    refusal_send(c, MHD_HTTP_REQUEST_TIMEOUT, &err);
}

static void expire(connection_set *set, phase which, uint64_t allowed, void (*end)(connection *)) {
    LIST_EACH (&set->phases[which], connection, link, c) {
        if (loop_time() - c->since < allowed) return;
        end(c);
    }
}

/* Blank lines before a request can leave too little memory even for a query within the limit. */
static void refuse_if_overflowed(connection *c) {
    static const error overflow = {ERR_TOO_LARGE,
                                   "the query does not fit after the blank lines before it"};
    int found = MHD_get_connection_values(c->library, MHD_GET_ARGUMENT_KIND, NULL, NULL);
    if ((size_t)found < c->least_parameters) refusal_send_for_query(c, &overflow);
}

void connection_timeouts_check(connection_set *set) {
    LIST_EACH (&set->phases[PHASE_HEADERS], connection, link, c)
        refuse_if_overflowed(c);
    LIST_EACH (&set->phases[PHASE_HANDSHAKE], connection, link, c)
        connection_check_handshake(c);
    expire(set, PHASE_HANDSHAKE, set->plan->client_timeout, connection_cut);
    expire(set, PHASE_IDLE, set->plan->idle_timeout, close_idle);
    expire(set, PHASE_HEADERS, set->plan->client_timeout, refuse_slow_headers);
    expire(set, PHASE_REFUSED, LEAST_LINGER, connection_cut);
    hangups_repeat(&set->hangups);
}
