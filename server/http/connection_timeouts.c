/* Watches the exchanges, so that a request need set no timer of its own. */
#include "server/http/exchange_state.h"
#include "server/http/tcp.h"

/* Bytes a second, over each --client-timeout, below which a client is given up on. */
#define SLOWEST_PACE 1024
/* Asking whether a client is still there is a system call, and thousands may be waiting. */
#define ASK_AFTER (20 * MILLISECOND)
#define ASK_AT_LEAST_EVERY (500 * MILLISECOND)

static bool keeps_pace(exchange *x, uint64_t moved, uint64_t now) {
    uint64_t period = x->httpd->plan.client_timeout;
    bool kept =
        x->seen != x->stage || (double)(moved - x->moved) >= SLOWEST_PACE * clock_seconds(period);
    x->moved = moved;
    x->look_at = now + period;
    return kept;
}

static void abort_overdue(exchange *x) {
    error err;
    error_format(&err, ERR_DEADLINE, "the request %s within %g seconds (--timeout)",
                 x->stage == STAGE_BODY ? "did not arrive" : "was not answered",
                 clock_seconds(x->httpd->plan.timeout));
    exchange_abort(x, &err);
}

static void abort_slow(exchange *x) {
    error err;
    error_format(&err, ERR_TOO_SLOW,
                 "the body arrived at under %d bytes a second for %g seconds (--client-timeout)",
                 SLOWEST_PACE, clock_seconds(x->httpd->plan.client_timeout));
    exchange_abort(x, &err);
}

/* The library does not watch a suspended connection. */
static void ask_after_client(exchange *x, uint64_t now) {
    uint64_t age = now - x->began;
    x->look_at = now + MIN(age / 4, ASK_AT_LEAST_EVERY);
    if (age >= ASK_AFTER && tcp_has_left(x->connection->socket)) exchange_abort(x, &client_left);
}

static void look(exchange *x, uint64_t now) {
    const httpd_plan *plan = &x->httpd->plan;
    bool overdue = now >= x->deadline;
    if (x->stage == STAGE_SENDING) {
        /* A reply that was made at the last moment must still get out. */
        if (x->seen != STAGE_SENDING) x->deadline = now + MAX(plan->timeout, plan->client_timeout);
        if (now >= x->deadline || !keeps_pace(x, tcp_delivered(x->connection->socket), now))
            connection_reset(x->connection);
    } else if (x->stage == STAGE_LINGERING) {
        if (overdue || !keeps_pace(x, x->arrived, now)) connection_cut(x->connection);
    } else if (overdue) {
        abort_overdue(x);
    } else if (x->stage == STAGE_BODY) {
        if (!keeps_pace(x, x->arrived, now)) abort_slow(x);
    } else if (x->stage == STAGE_SUSPENDED) {
        ask_after_client(x, now);
    }
}

void timeouts_check(httpd *h) {
    uint64_t now = clock_now();
    LIST_EACH (&h->exchanges, exchange, link, x) {
        stage found = x->stage;
        if (found != x->seen || now >= MIN(x->look_at, x->deadline)) look(x, now);
        x->seen = found;
    }
}

void exchanges_abort(httpd *h, const error *why) {
    LIST_EACH (&h->exchanges, exchange, link, x)
        exchange_abort(x, why);
}
