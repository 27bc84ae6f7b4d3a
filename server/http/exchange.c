#include "server/http/exchange.h"

#include <assert.h>
#include <stdlib.h>

#include "base/log.h"
#include "server/http/access_log.h"
#include "server/http/admission.h"
#include "server/http/head.h"
#include "server/http/response.h"
#include "server/http/tcp.h"
#include "server/http/url.h"
#include "server/http/waiting.h"

/* To keep a connection alive, this much of an unwanted body is read before the reply goes out. */
#define WORTH_DISCARDING MIB
/* Bytes a second, over each --client-timeout, below which a client is given up on. */
#define SLOWEST_PACE 1024

typedef enum stage {
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_WORKING,
    STAGE_SENDING,
    STAGE_LINGERING, /* answered behind libmicrohttpd's back; the rest of the body is thrown away */
    STAGE_GONE,
} stage;

struct exchange_set {
    admission *admission;
    waiting_room waiting;
    list members; /* oldest first */
    size_t count;
    bool draining;
};

struct exchange {
    exchange_set *set;
    list link;
    const httpd_plan *plan;
    connection *connection;
    const char *method;
    head head;
    char made_id[MADE_ID_SIZE + 1];
    uint64_t began, deadline, arrived;
    stage stage;
    waiter waiter;

    /* The stage at the last check, when its pace is judged next, and the bytes moved till then. */
    stage seen;
    uint64_t judge_at, moved;

    const exchange_events *events; /* NULL once the owner has replied */
    void *owner;
    reply reply;
    unsigned status;
    uint64_t reply_size;
};

static const error client_left = {ERR_CANCELLED, "the client closed the connection"};

void exchange_own(exchange *x, const exchange_events *events, void *owner) {
    x->events = events;
    x->owner = owner;
}

const char *exchange_method(const exchange *x) {
    return x->method;
}

const char *exchange_path(const exchange *x) {
    return x->head.path;
}

bytes exchange_host(const exchange *x) {
    return x->head.host;
}

const char *exchange_header(const exchange *x, const char *name) {
    return head_find(&x->head, x->connection->library, name);
}

typedef struct query_reader {
    parameter_taker *take;
    void *context;
} query_reader;

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                     const char *value) {
    (void)kind;
    const query_reader *reader = context;
    buffer decoded = {0};
    url_decode(&decoded, bytes_of(key));
    size_t name = decoded.size;
    url_decode(&decoded, bytes_of(value ? value : "true"));
    reader->take(reader->context, (bytes){decoded.data, name},
                 bytes_after(buffer_view(&decoded), name));
    buffer_free(&decoded);
    return MHD_YES;
}

void exchange_query(const exchange *x, parameter_taker *take, void *context) {
    MHD_get_connection_values(x->connection->library, MHD_GET_ARGUMENT_KIND, add_parameter,
                              &(query_reader){take, context});
}

uint64_t exchange_length(const exchange *x) {
    return x->head.is_chunked ? UNKNOWN_LENGTH : x->head.length;
}

uint64_t exchange_age(const exchange *x) {
    return clock_now() - x->began;
}

bool exchange_check_room(exchange *x, error *err) {
    return admission_check(x->set->admission, x->connection, err);
}

static access_record record_of(const exchange *x) {
    return (access_record){.client = connection_peer(x->connection),
                           .method = x->method,
                           .path = x->head.path,
                           .user_agent = exchange_header(x, "User-Agent"),
                           .request_id = x->head.request_id,
                           .traceparent = x->head.traceparent,
                           .status = x->status,
                           .received = x->arrived,
                           .sent = strcmp(x->method, "HEAD") == 0 ? 0 : x->reply_size,
                           .duration = exchange_age(x)};
}

void exchange_log_failure(const exchange *x, const error *err) {
    if (!log_shows(LOG_DEBUG)) return;
    access_record record = record_of(x);
    access_log_failure(&record, err);
}

static bool send_reply(exchange *x) {
    x->stage = STAGE_SENDING;
    if (x->set->draining || admission_is_spare(x->connection))
        reply_put_header(&x->reply, "Connection", bytes_of("close"));
    return response_queue(x->connection, &x->reply, x->head.request_id) == MHD_YES;
}

static void interject(exchange *x) {
    x->stage = STAGE_LINGERING;
    x->deadline = MAX(x->deadline, clock_now() + LEAST_LINGER);
    response_interject(x->connection, &x->reply, x->head.request_id);
}

static void interject_unless_brief(exchange *x) {
    uint64_t unwanted = x->head.is_chunked ? x->arrived : x->head.length - x->arrived;
    if (unwanted > WORTH_DISCARDING || x->status == MHD_HTTP_CONTENT_TOO_LARGE ||
        x->status == MHD_HTTP_UNAUTHORIZED || x->status == MHD_HTTP_GATEWAY_TIMEOUT)
        interject(x);
}

void exchange_reply(exchange *x, reply *r) {
    assert(on_loop_thread() && x->reply.status == 0);
    x->events = NULL;
    x->reply = *r;
    *r = (reply){0};
    if (x->reply.status == 0) x->reply.status = 200;
    x->status = x->reply.status;
    x->reply_size = reply_size(&x->reply);
    x->plan->responses[x->status]++;
    if (x->stage == STAGE_BODY) interject_unless_brief(x);
    waiting_end(&x->set->waiting, &x->waiter, x->connection);
}

/* Makes the owner reply, if it has not. */
static void abort_exchange(exchange *x, const error *why) {
    if (x->events) x->events->aborted(x->owner, why);
    assert(!x->events);
    if (x->stage == STAGE_BODY) interject(x);
}

/* Where such a request ends is in doubt, so nothing after it may be taken for another. */
static void refuse_head(exchange *x, unsigned status, const error *err) {
    exchange_log_failure(x, err);
    reply r = reply_of_error(err);
    r.status = status;
    exchange_reply(x, &r);
    interject(x);
}

bool exchange_on_headers(exchange_set *set, connection *c, const char *method, const char *target,
                         const char *version, exchange **out) {
    exchange *x = *out = xmalloc(sizeof *x);
    *x = (exchange){
        .set = set, .plan = c->set->plan, .connection = c, .method = method, .began = clock_now()};
    x->deadline = x->began + x->plan->timeout;
    list_append(&set->members, &x->link);
    set->count++;

    error err;
    unsigned refusal =
        head_read(c->library, (request_line){target, version, c->url_size}, &x->head, &err);
    if (!x->head.request_id) {
        id_source_next(&c->set->ids, x->made_id);
        x->head.request_id = x->made_id;
    }
    if (refusal) {
        refuse_head(x, refusal, &err);
        return true;
    }

    x->plan->begin(x->plan->context, x);
    x->stage = STAGE_BODY;
    if (exchange_length(x) == 0) return true;
    if (x->events) {
        if (x->head.needs_continue) connection_send_continue(c);
        return true;
    }
    /* A reply from this first call closes the connection, but spares the client the upload. */
    if (x->head.expects_continue) return send_reply(x);
    interject_unless_brief(x);
    return true;
}

void exchange_on_piece(exchange *x, bytes data) {
    x->arrived += data.size;
    if (x->events)
        x->events->piece(x->owner, data);
    else if (x->stage == STAGE_BODY)
        interject_unless_brief(x);
}

bool exchange_on_whole(exchange *x) {
    if (x->stage == STAGE_LINGERING) return false;
    if (x->stage == STAGE_BODY) {
        x->stage = STAGE_WORKING;
        if (x->events) x->events->received(x->owner);
    }
    if (!x->events) return send_reply(x);
    waiting_continue(&x->set->waiting, &x->waiter, x->connection);
    return true;
}

void exchange_on_end(exchange *x, bool completed) {
    bool cut_short = x->stage == STAGE_SENDING && !completed;
    x->stage = STAGE_GONE;
    abort_exchange(x, &client_left);
    if (x->plan->access_log) {
        access_record record = record_of(x);
        record.cut_short = cut_short;
        access_log_write(&record);
    }
    list_remove(&x->link);
    x->set->count--;
    head_free(&x->head);
    reply_free(&x->reply);
    free(x);
}

static bool pace_is_due(const exchange *x, uint64_t now) {
    return x->seen != x->stage || now >= x->judge_at;
}

static bool keeps_pace(exchange *x, uint64_t moved, uint64_t now) {
    if (!pace_is_due(x, now)) return true;
    uint64_t period = x->plan->client_timeout;
    bool kept =
        x->seen != x->stage || (double)(moved - x->moved) >= SLOWEST_PACE * clock_seconds(period);
    x->moved = moved;
    x->judge_at = now + period;
    return kept;
}

/* Where the kernel does not count, only the deadline holds. */
static bool reader_keeps_pace(exchange *x, uint64_t now) {
    if (!pace_is_due(x, now)) return true;
    uint64_t delivered;
    bool is_known = tcp_delivered(x->connection->socket, &delivered);
    return keeps_pace(x, delivered, now) || !is_known;
}

static void abort_overdue(exchange *x) {
    error err;
    error_format(&err, ERR_DEADLINE, "the request %s within %g seconds (--timeout)",
                 x->stage == STAGE_BODY ? "did not arrive" : "was not answered",
                 clock_seconds(x->plan->timeout));
    abort_exchange(x, &err);
}

static void abort_slow(exchange *x) {
    error err;
    error_format(&err, ERR_TOO_SLOW,
                 "the body arrived at under %d bytes a second for %g seconds (--client-timeout)",
                 SLOWEST_PACE, clock_seconds(x->plan->client_timeout));
    abort_exchange(x, &err);
}

static void check(exchange *x, uint64_t now) {
    if (x->stage == STAGE_SENDING) {
        /* A reply that was made at the last moment must still get out. */
        if (x->seen != STAGE_SENDING)
            x->deadline = now + MAX(x->plan->timeout, x->plan->client_timeout);
        if (now >= x->deadline || !reader_keeps_pace(x, now)) connection_reset(x->connection);
    } else if (x->stage == STAGE_LINGERING) {
        if (now >= x->deadline || !keeps_pace(x, x->arrived, now)) connection_cut(x->connection);
    } else if (now >= x->deadline) {
        abort_overdue(x);
    } else if (x->stage == STAGE_BODY) {
        if (!keeps_pace(x, x->arrived, now)) abort_slow(x);
    } else if (waiting_client_has_left(&x->waiter, x->connection, x->head.takes_interim)) {
        abort_exchange(x, &client_left);
    }
}

void exchanges_check(exchange_set *set) {
    uint64_t now = clock_now();
    LIST_EACH (&set->members, exchange, link, x) {
        stage found = x->stage;
        check(x, now);
        x->seen = found;
    }
}

exchange_set *exchanges_create(admission *a) {
    exchange_set *set = xmalloc(sizeof *set);
    *set = (exchange_set){.admission = a};
    list_init(&set->members);
    return set;
}

void exchanges_destroy(exchange_set *set) {
    assert(set->count == 0);
    free(set);
}

size_t exchanges_count(const exchange_set *set) {
    return set->count;
}

bool exchanges_only_hover(const exchange_set *set) {
    const waiting_room *room = &set->waiting;
    return room->hovering_count > 0 && room->hovering_count + room->suspended_count == set->count;
}

void exchanges_drain(exchange_set *set) {
    set->draining = true;
}

void exchanges_abort(exchange_set *set, const error *why) {
    LIST_EACH (&set->members, exchange, link, x)
        abort_exchange(x, why);
}
