#include "server/http/httpd.h"

#include <gnutls/abstract.h>
#include <limits.h>
#include <stdlib.h>

#include "config/options.h"
#include "server/http/admission.h"
#include "server/http/connection_timeouts.h"
#include "server/http/head.h"
#include "server/http/refusal.h"
#include "server/http/waiting.h"

/* How long a silent connection is given, when draining, in case its request is on the way. */
#define LINGER (100 * MILLISECOND)
#define LAST_WORDS (500 * MILLISECOND)
/* Each stalled handshake costs a run a failed read. Resting this much longer keeps that small. */
#define REST_PER_HANDSHAKE (200 * MICROSECOND)

struct httpd {
    httpd_plan plan;
    shard_set shards;
    connection_set connections;
    admission admission;
    exchange_set *exchanges;
    uv_timer_t *connection_check, *exchange_check;
    bool draining;
    uint64_t last_busy; /* kept only while draining */
};

static void check_connections(uv_timer_t *timer) {
    httpd *h = timer->data;
    connection_timeouts_check(&h->connections);
    shards_trim(&h->shards);
    if (h->connections.count > 0) timer_once(timer, check_connections, CHECK_CONNECTIONS_EVERY);
}

/* While draining it also turns the loop, so that httpd_is_drained() is asked. */
static void check_exchanges(uv_timer_t *timer) {
    httpd *h = timer->data;
    exchanges_check(h->exchanges);
    if (h->draining || exchanges_count(h->exchanges) > 0)
        timer_once(timer, check_exchanges, CHECK_EXCHANGES_EVERY);
}

/* libmicrohttpd never learns that a handshake has read all there is, and so claims to have work
 * until the client's next message. It has none if a run moves no record, unless that run was woken:
 * it may then have prepared a reply. */
static bool only_handshakes_wait(const httpd *h, shard *s, bool was_woken) {
    if (s->handshake_count == 0) return false;
    if (s->handshake_count == s->connection_count) return true;
    uint64_t before = s->records;
    s->records = connections_count_records(&h->connections, s);
    return !was_woken && s->records == before;
}

/* New bytes and replies wake the pump by themselves. The end of a rest is for work that those who
 * wait have hidden: the rest of some headers, say. */
static uint64_t choose_rest(void *context, bool was_woken) {
    shard *s = context;
    const httpd *h = s->owner;
    if (only_handshakes_wait(h, s, was_woken))
        return LONGEST_HOVER + h->connections.handshake_count * REST_PER_HANDSHAKE;
    return exchanges_only_hover(h->exchanges) ? LONGEST_HOVER : 0;
}

static void on_connection(void *context, struct MHD_Connection *library, void **state,
                          enum MHD_ConnectionNotificationCode change) {
    shard *s = context;
    httpd *h = s->owner;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = connection_create(&h->connections, s, library);
        admission_enter(&h->admission, *state);
        timer_ensure(h->connection_check, check_connections, CHECK_CONNECTIONS_EVERY);
    } else {
        admission_leave(&h->admission, *state);
        connection_destroy(*state);
    }
}

static void *on_request_line(void *context, const char *url, struct MHD_Connection *library) {
    (void)context;
    connection *c = connection_of(library);
    if (c->phase >= PHASE_HEADERS) return NULL;
    connection_enter(c, PHASE_HEADERS);
    if (!url) url = "";
    c->url_size = strlen(url);
    error err;
    if (!head_check_query(url, &c->least_parameters, &err)) refusal_send_for_query(c, &err);
    return NULL;
}

static bool on_headers(httpd *h, connection *c, const char *method, const char *target,
                       const char *version, void **state) {
    if (c->phase > PHASE_BUSY) return false;
    connection_enter(c, PHASE_BUSY);
    timer_ensure(h->exchange_check, check_exchanges, CHECK_EXCHANGES_EVERY);
    exchange *x;
    bool ok = exchange_on_headers(h->exchanges, c, method, target, version, &x);
    *state = x;
    return ok;
}

static enum MHD_Result on_access(void *context, struct MHD_Connection *library, const char *target,
                                 const char *method, const char *version, const char *data,
                                 size_t *size, void **state) {
    bool ok = true;
    if (!*state) {
        ok = on_headers(context, connection_of(library), method, target, version, state);
    } else if (*size > 0) {
        exchange_on_piece(*state, (bytes){data, *size});
        *size = 0;
    } else {
        ok = exchange_on_whole(*state);
    }
    return ok ? MHD_YES : MHD_NO;
}

static void on_request_end(void *context, struct MHD_Connection *library, void **state,
                           enum MHD_RequestTerminationCode how) {
    httpd *h = context;
    connection *c = connection_of(library);
    if (c->phase <= PHASE_BUSY) connection_enter(c, PHASE_IDLE);
    if (!*state) return;
    exchange_on_end(*state, how == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    *state = NULL;
    if (h->draining) h->last_busy = clock_now();
}

/* libmicrohttpd would turn %2F into a separator, and cut the path at %00. */
static size_t leave_escaped(void *context, struct MHD_Connection *library, char *text) {
    (void)context, (void)library;
    return strlen(text);
}

/* libmicrohttpd will not start without a certificate or this, but each session gets its own. */
static int find_no_certificate(gnutls_session_t session, const gnutls_datum_t *authorities,
                               int authority_count, const gnutls_pk_algorithm_t *algorithms,
                               int algorithm_count, gnutls_pcert_st **chain, unsigned *chain_length,
                               gnutls_privkey_t *key) {
    (void)session, (void)authorities, (void)authority_count, (void)algorithms;
    (void)algorithm_count, (void)chain, (void)key;
    *chain_length = 0;
    return -1;
}

static struct MHD_Daemon *start_library(shard *s) {
    httpd *h = s->owner;
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END, 0, NULL}};
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)find_no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET;
    /* clang-format off */
    return MHD_start_daemon(
        flags | (h->plan.tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_access, h,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, s,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, h,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_ARRAY, h->plan.tls ? secure : plain,
        MHD_OPTION_END);
    /* clang-format on */
}

httpd *httpd_open(int listener, const httpd_plan *plan, error *err) {
    httpd *h = xcalloc(1, sizeof *h);
    h->plan = *plan;
    h->shards = (shard_set){.owner = h, .start = start_library, .rest = choose_rest};
    if (!shards_open(&h->shards) || !connections_open(&h->connections, &h->plan)) {
        if (plan->tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
            error_format(err, ERR_INTERNAL, "this libmicrohttpd has no TLS; install one that has");
        else
            error_format(err, ERR_INTERNAL, "cannot start the HTTP server: %m");
        shards_close(&h->shards);
        free(h);
        return NULL;
    }
    h->connection_check = loop_new_timer(h);
    h->exchange_check = loop_new_timer(h);
    h->exchanges = exchanges_create(&h->admission);
    admission_open(&h->admission, listener, &h->connections, &h->shards);
    return h;
}

void httpd_stop_accepting(httpd *h) {
    if (h->draining) return;
    h->draining = true;
    h->last_busy = clock_now();
    exchanges_drain(h->exchanges);
    admission_close(&h->admission);
    timer_ensure(h->exchange_check, check_exchanges, CHECK_EXCHANGES_EVERY);
}

static bool has_no_exchanges(void *context) {
    return exchanges_count(((httpd *)context)->exchanges) == 0;
}

bool httpd_is_drained(const httpd *h) {
    if (exchanges_count(h->exchanges) > 0 || !shards_are_asleep(&h->shards)) return false;
    return clock_now() - h->last_busy >= LINGER || h->connections.count == 0;
}

void httpd_close(httpd *h) {
    static const error closing = {ERR_UNAVAILABLE, "the server is shutting down"};
    if (!h) return;
    httpd_stop_accepting(h);
    exchanges_abort(h->exchanges, &closing);
    loop_run_until(has_no_exchanges, h, LAST_WORDS);

    /* More may have begun meanwhile, and stopping with one suspended would abort the process. */
    exchanges_abort(h->exchanges, &closing);
    shards_close(&h->shards);
    loop_free_handle(h->connection_check);
    loop_free_handle(h->exchange_check);
    exchanges_destroy(h->exchanges);
    connections_close(&h->connections);
    free(h);
}
