#include "server/http/transaction.h"

#include <stdlib.h>

#include "server/http/access_log.h"
#include "server/http/exchange.h"
#include "server/http/head.h"
#include "server/http/pace.h"
#include "server/http/response.h"
#include "server/http/tcp.h"

/* To keep a connection alive, this much of an unwanted body is read before the reply goes out. */
#define WORTH_DISCARDING MIB

typedef enum stage {
    STAGE_HEADERS, /* which lasts only if the client waits to be asked for its body */
    STAGE_BODY,
    STAGE_WORKING,
    STAGE_SENDING,
    STAGE_LINGERING, /* answered behind libmicrohttpd's back; the rest of the body is thrown away */
    STAGE_GONE,
} stage;

struct transaction {
    transaction_set *set;
    list link;
    const httpd_plan *plan;
    connection *connection; /* NULL once it is gone */
    struct sockaddr_storage peer;
    request_head head;
    char made_id[MADE_ID_SIZE + 1];
    uint64_t began, deadline, arrived;
    stage stage;
    wait_state wait;

    stage seen; /* at the last check */
    pace pace;  /* in that stage */

    exchange *exchange; /* NULL once there is a reply */
    bool is_owned, ends_connection, was_cut_short;
    reply reply;
    unsigned status;
    uint64_t reply_size;
};

static const error client_left = {ERR_CANCELLED, "the client closed the connection"};

static bool has_body(const transaction *t) {
    return t->head.is_chunked || t->head.length > 0;
}

static void log_access(const transaction *t) {
    access_log_write(
        &(access_record){.client = (const struct sockaddr *)&t->peer,
                         .method = t->head.method,
                         .path = t->head.path,
                         .user_agent = head_find(&t->head, "User-Agent"),
                         .request_id = t->head.request_id,
                         .traceparent = t->head.traceparent,
                         .status = t->status,
                         .received = t->arrived,
                         .sent = strcmp(t->head.method, "HEAD") == 0 ? 0 : t->reply_size,
                         .duration = clock_now() - t->began,
                         .cut_short = t->was_cut_short});
}

static void finish(transaction *t) {
    if (t->plan->access_log) log_access(t);
    list_remove(&t->link);
    t->set->count--;
    head_free(&t->head);
    response_discard(&t->reply);
    free(t);
}

static bool send_reply(transaction *t) {
    t->stage = STAGE_SENDING;
    if (t->set->draining || t->ends_connection)
        reply_put_header(&t->reply, "Connection", bytes_of("close"));
    return response_queue(t->connection, &t->reply, t->head.request_id) == MHD_YES;
}

static void interject(transaction *t) {
    t->stage = STAGE_LINGERING;
    t->deadline = MAX(t->deadline, clock_now() + LEAST_LINGER);
    response_interject(t->connection, &t->reply, t->head.request_id);
}

static void interject_unless_brief(transaction *t) {
    if (t->stage != STAGE_BODY || !has_body(t)) return;
    uint64_t unwanted = t->head.is_chunked ? t->arrived : t->head.length - t->arrived;
    if (unwanted > WORTH_DISCARDING || t->ends_connection) interject(t);
}

static void take_reply(transaction *t, const reply *r) {
    t->exchange = NULL;
    t->reply = *r;
    t->status = r->status;
    t->reply_size = reply_size(r);
}

static void on_owned(void *context) {
    transaction *t = context;
    t->is_owned = true;
    if (t->stage < STAGE_WORKING) waiting_end(&t->set->waiting, &t->wait, t->connection);
}

static void on_replied(void *context, reply *r, bool ends_connection) {
    transaction *t = context;
    take_reply(t, r);
    t->ends_connection |= ends_connection;
    if (t->stage == STAGE_GONE) {
        finish(t);
        return;
    }
    interject_unless_brief(t);
    waiting_end(&t->set->waiting, &t->wait, t->connection);
}

static void give_up(transaction *t, const error *why) {
    t->ends_connection |= t->stage < STAGE_WORKING;
    if (t->exchange)
        exchange_abort(t->exchange, why);
    else
        interject_unless_brief(t);
}

/* Where such a request ends is in doubt, so nothing after it may be taken for another. */
static void refuse_head(transaction *t, unsigned status, const error *err) {
    head_log_failure(&t->head, err);
    reply r = reply_of_error(err);
    r.status = status;
    t->plan->responses[status]++;
    take_reply(t, &r);
    interject(t);
}

/* Returning from this call has libmicrohttpd ask for the body, if the client waits for that. */
static bool after_headers(transaction *t) {
    if (t->head.expects_continue && has_body(t)) {
        /* A reply from here closes the connection, but spares the client the upload. */
        if (!t->exchange) return send_reply(t);
        if (!t->is_owned) {
            waiting_suspend(&t->set->waiting, &t->wait, t->connection);
            return true;
        }
        if (t->head.needs_continue) connection_send_continue(t->connection);
    }
    t->stage = STAGE_BODY;
    return true;
}

transaction *transaction_begin(transaction_set *set, connection *c, const char *method,
                               const char *target, const char *version) {
    transaction *t = xmalloc(sizeof *t);
    *t = (transaction){.set = set,
                       .plan = c->set->plan,
                       .connection = c,
                       .peer = c->client->address,
                       .began = clock_now()};
    t->deadline = t->began + t->plan->timeout;
    list_append(&set->members, &t->link);
    set->count++;

    error err;
    unsigned refusal =
        head_read(c->library, (request_line){method, target, version, c->url_size}, &t->head, &err);
    if (!t->head.request_id) {
        id_source_next(&c->set->ids, t->made_id);
        t->head.request_id = t->made_id;
    }
    if (refusal) {
        refuse_head(t, refusal, &err);
        return t;
    }
    t->exchange =
        exchange_start(&(exchange_origin){t->plan, c->client, &t->head, on_owned, on_replied, t});
    after_headers(t);
    return t;
}

bool transaction_go_on(transaction *t) {
    if (t->stage == STAGE_HEADERS) return after_headers(t);
    if (t->stage == STAGE_LINGERING) return false;
    if (t->stage == STAGE_BODY) {
        t->stage = STAGE_WORKING;
        if (t->exchange) exchange_end_body(t->exchange);
    }
    if (!t->exchange) return send_reply(t);
    waiting_continue(&t->set->waiting, &t->wait, t->connection);
    return true;
}

/* libmicrohttpd reads from a connection that it has resumed, and if that finds only the client's
 * FIN, it drops the request, even one that lies whole in its buffer. */
static bool may_suspend(const transaction *t, bytes piece) {
    return t->head.is_chunked ? tcp_has_input(t->connection->socket)
                              : t->arrived + piece.size < t->head.length;
}

bool transaction_take_piece(transaction *t, bytes data) {
    if (t->exchange && exchange_is_full(t->exchange, data.size) && may_suspend(t, data)) {
        waiting_suspend(&t->set->waiting, &t->wait, t->connection);
        return false;
    }
    t->arrived += data.size;
    if (t->exchange)
        exchange_feed(t->exchange, data);
    else
        interject_unless_brief(t);
    return true;
}

void transaction_end(transaction *t, bool completed) {
    waiting_end(&t->set->waiting, &t->wait, t->connection);
    t->was_cut_short = t->stage == STAGE_SENDING && !completed;
    t->stage = STAGE_GONE;
    t->connection = NULL;
    if (t->exchange)
        exchange_abort(t->exchange, &client_left);
    else
        finish(t);
}

static bool keeps_pace(transaction *t, uint64_t moved, uint64_t now) {
    return pace_is_kept(&t->pace, moved, t->plan->client_timeout, now);
}

/* Where the kernel does not count, only the deadline holds. */
static bool reader_keeps_pace(transaction *t, uint64_t now) {
    if (!pace_is_due(&t->pace, now)) return true;
    uint64_t delivered;
    bool is_known = tcp_delivered(t->connection->socket, &delivered);
    return keeps_pace(t, delivered, now) || !is_known;
}

static void give_up_overdue(transaction *t) {
    error err;
    error_format(&err, ERR_DEADLINE, "the request %s within %g seconds (--timeout)",
                 t->stage < STAGE_WORKING ? "did not arrive" : "was not answered",
                 clock_seconds(t->plan->timeout));
    give_up(t, &err);
}

static void give_up_slow(transaction *t) {
    error err;
    error_format(&err, ERR_TOO_SLOW,
                 "the body arrived at under %d bytes a second for %g seconds (--client-timeout)",
                 SLOWEST_PACE, clock_seconds(t->plan->client_timeout));
    give_up(t, &err);
}

static void check(transaction *t, uint64_t now) {
    if (t->seen != t->stage) t->pace = (pace){0};
    if (t->stage == STAGE_SENDING) {
        /* A reply that was made at the last moment must still get out. */
        if (t->seen != STAGE_SENDING)
            t->deadline = now + MAX(t->plan->timeout, t->plan->client_timeout);
        if (now >= t->deadline || !reader_keeps_pace(t, now)) connection_reset(t->connection);
    } else if (t->stage == STAGE_LINGERING) {
        if (now >= t->deadline || !keeps_pace(t, t->arrived, now)) connection_cut(t->connection);
    } else if (now >= t->deadline) {
        give_up_overdue(t);
    } else if (t->stage == STAGE_BODY) {
        if (!keeps_pace(t, t->arrived, now)) give_up_slow(t);
    } else if (t->stage == STAGE_WORKING &&
               waiting_client_has_left(&t->wait, t->connection, t->head.takes_interim)) {
        give_up(t, &client_left);
    }
}

void transactions_init(transaction_set *set) {
    *set = (transaction_set){0};
    list_init(&set->members);
}

bool transactions_only_hover(const transaction_set *set) {
    const waiting_room *room = &set->waiting;
    return room->hovering_count > 0 && room->hovering_count + room->suspended_count == set->count;
}

void transactions_check(transaction_set *set) {
    uint64_t now = clock_now();
    LIST_EACH (&set->members, transaction, link, t) {
        stage found = t->stage;
        check(t, now);
        t->seen = found;
    }
}

void transactions_abort(transaction_set *set, const error *why) {
    LIST_EACH (&set->members, transaction, link, t) {
        give_up(t, why);
        waiting_end(&set->waiting, &t->wait, t->connection);
    }
}
