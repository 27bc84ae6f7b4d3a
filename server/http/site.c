#include "server/http/site.h"

#include <assert.h>
#include <gnutls/abstract.h>
#include <limits.h>
#include <stdlib.h>

#include "config/options.h"
#include "server/http/connection_timeouts.h"
#include "server/http/head.h"
#include "server/http/refusal.h"
#include "server/http/transaction.h"

/* How long a silent connection is given, when draining, in case its request is on the way. */
#define LINGER (100 * MILLISECOND)
/* Each stalled handshake costs a run a failed read. Resting this much longer keeps that small. */
#define REST_PER_HANDSHAKE (200 * MICROSECOND)

struct site {
    const httpd_plan *plan;
    shard_set shards;
    connection_set connections;
    transaction_set transactions;
    uv_timer_t *connection_check, *transaction_check;
    uint64_t last_busy; /* kept only while draining */
};

static const error closing = {ERR_UNAVAILABLE, "the server is shutting down"};

static void check_connections(uv_timer_t *timer) {
    site *s = timer->data;
    if (shards_are_asleep(&s->shards)) connections_drop_unstarted(&s->connections);
    connection_timeouts_check(&s->connections);
    shards_trim(&s->shards);
    if (s->connections.count > 0) timer_once(timer, check_connections, CHECK_CONNECTIONS_EVERY);
}

static void check_transactions(uv_timer_t *timer) {
    site *s = timer->data;
    transactions_check(&s->transactions);
    if (!site_is_idle(s)) timer_once(timer, check_transactions, CHECK_TRANSACTIONS_EVERY);
}

/* libmicrohttpd never learns that a handshake has read all there is, and so claims to have work
 * until the client's next message. It has none if a run moves no record, unless that run was woken:
 * it may then have prepared a reply. */
static bool only_handshakes_wait(shard *s, const connection_set *connections, bool was_woken) {
    if (s->handshake_count == 0) return false;
    if (s->handshake_count == s->connection_count) return true;
    uint64_t before = s->records;
    s->records = connections_count_records(connections, s);
    return !was_woken && s->records == before;
}

/* New bytes and replies wake the pump by themselves. The end of a rest is for work that those who
 * wait have hidden: the rest of some headers, say. */
static uint64_t choose_rest(void *context, bool was_woken) {
    const site *s = ((shard *)context)->owner;
    if (only_handshakes_wait(context, &s->connections, was_woken))
        return LONGEST_HOVER + s->connections.handshake_count * REST_PER_HANDSHAKE;
    return transactions_only_hover(&s->transactions) ? LONGEST_HOVER : 0;
}

static void on_connection(void *context, struct MHD_Connection *library, void **state,
                          enum MHD_ConnectionNotificationCode change) {
    site *s = ((shard *)context)->owner;
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *state = connection_start(&s->connections, library);
    else
        connection_destroy(*state);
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

static enum MHD_Result on_access(void *context, struct MHD_Connection *library, const char *target,
                                 const char *method, const char *version, const char *data,
                                 size_t *size, void **state) {
    site *s = context;
    if (*size > 0) {
        if (transaction_take_piece(*state, (bytes){data, *size})) *size = 0;
        return MHD_YES;
    }
    if (!*state) {
        connection *c = connection_of(library);
        if (c->phase > PHASE_BUSY) return MHD_NO;
        connection_enter(c, PHASE_BUSY);
        timer_ensure(s->transaction_check, check_transactions, CHECK_TRANSACTIONS_EVERY);
        *state = transaction_begin(&s->transactions, c, method, target, version);
        return MHD_YES;
    }
    return transaction_go_on(*state) ? MHD_YES : MHD_NO;
}

static void on_request_end(void *context, struct MHD_Connection *library, void **state,
                           enum MHD_RequestTerminationCode how) {
    site *s = context;
    connection *c = connection_of(library);
    if (c->phase <= PHASE_BUSY) connection_enter(c, PHASE_IDLE);
    if (!*state) return;
    transaction_end(*state, how == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    *state = NULL;
    if (s->transactions.draining) s->last_busy = clock_now();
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

static struct MHD_Daemon *start_library(shard *part) {
    site *s = part->owner;
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END, 0, NULL}};
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)find_no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET;
    /* clang-format off */
    return MHD_start_daemon(
        flags | (s->plan->tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_access, s,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, part,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, s,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_ARRAY, s->plan->tls ? secure : plain,
        MHD_OPTION_END);
    /* clang-format on */
}

site *site_open(const httpd_plan *plan, error *err) {
    site *s = xcalloc(1, sizeof *s);
    s->plan = plan;
    s->shards = (shard_set){.owner = s, .start = start_library, .rest = choose_rest};
    if (!shards_open(&s->shards) || !connections_open(&s->connections, plan)) {
        if (plan->tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
            error_format(err, ERR_INTERNAL, "this libmicrohttpd has no TLS; install one that has");
        else
            error_format(err, ERR_INTERNAL, "cannot start the HTTP server: %m");
        shards_close(&s->shards);
        free(s);
        return NULL;
    }
    s->connection_check = loop_new_timer(s);
    s->transaction_check = loop_new_timer(s);
    transactions_init(&s->transactions);
    return s;
}

void site_add(site *s, client_socket *client) {
    connection_create(&s->connections, shards_choose(&s->shards), client);
    timer_ensure(s->connection_check, check_connections, CHECK_CONNECTIONS_EVERY);
}

void site_evict(client_socket *client, const error *why) {
    connection *c = client->connection;
    if (c->phase == PHASE_UNSTARTED || c->phase == PHASE_CUT) return;
    connection_check_handshake(c);
    if (c->phase == PHASE_IDLE || c->phase == PHASE_HEADERS)
        refusal_send(c, MHD_HTTP_SERVICE_UNAVAILABLE, why);
    connection_cut(c);
}

void site_drain(site *s) {
    s->transactions.draining = true;
    s->last_busy = clock_now();
}

bool site_is_idle(const site *s) {
    return s->transactions.count == 0;
}

bool site_is_drained(const site *s) {
    return site_is_idle(s) && shards_are_asleep(&s->shards) && clock_now() - s->last_busy >= LINGER;
}

void site_abort(site *s) {
    transactions_abort(&s->transactions, &closing);
}

void site_cut_connections(site *s) {
    /* More may have begun meanwhile, and stopping with one suspended would abort the process. */
    site_abort(s);
    connections_drop_unstarted(&s->connections);
    shards_close(&s->shards);
}

void site_close(site *s) {
    assert(site_is_idle(s));
    loop_free_handle(s->connection_check);
    loop_free_handle(s->transaction_check);
    connections_close(&s->connections);
    free(s);
}
