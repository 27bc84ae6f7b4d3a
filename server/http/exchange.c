#include <assert.h>
#include <stdlib.h>

#include "base/log.h"
#include "server/http/exchange_state.h"
#include "server/http/response.h"
#include "server/http/url.h"

/* To keep a connection alive, this much of an unwanted body is read before the reply goes out. */
#define WORTH_DISCARDING MIB

enum { MOST_PARAMETERS = 32 };

const error client_left = {ERR_CANCELLED, "the client closed the connection"};

void exchange_own(exchange *x, const exchange_events *events, void *owner) {
    x->events = events;
    x->owner = owner;
}

const char *exchange_method(const exchange *x) {
    return x->method;
}

const char *exchange_path(const exchange *x) {
    return x->path;
}

const char *exchange_header(const exchange *x, const char *name) {
    return MHD_lookup_connection_value(x->connection->library, MHD_HEADER_KIND, name);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                     const char *value) {
    (void)kind;
    pair_list *out = context;
    buffer decoded = {0};
    url_decode(&decoded, bytes_of(value ? value : "true"));
    pairs_set(out, bytes_of(key), buffer_view(&decoded));
    buffer_free(&decoded);
    return out->count < MOST_PARAMETERS ? MHD_YES : MHD_NO;
}

void exchange_query(const exchange *x, pair_list *out) {
    MHD_get_connection_values(x->connection->library, MHD_GET_ARGUMENT_KIND, add_parameter, out);
}

uint64_t exchange_length(const exchange *x) {
    return x->head.length;
}

uint64_t exchange_age(const exchange *x) {
    return clock_now() - x->began;
}

bool exchange_check_room(exchange *x, error *err) {
    return admission_check(x->connection, err);
}

static access_record record_of(const exchange *x) {
    return (access_record){.connection = x->connection,
                           .method = x->method,
                           .path = x->path,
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

void exchange_reply(exchange *x, reply *r) {
    assert(on_loop_thread() && x->reply.status == 0);
    x->events = NULL;
    x->reply = *r;
    *r = (reply){0};
    if (x->reply.status == 0) x->reply.status = 200;
    x->status = x->reply.status;
    x->reply_size = reply_size(&x->reply);
    x->httpd->plan.responses[x->status]++;
    exchange_end_wait(x);
}

static enum MHD_Result send_reply(exchange *x) {
    x->stage = STAGE_SENDING;
    if (x->httpd->draining || admission_is_spare(x->connection))
        reply_put_header(&x->reply, "Connection", bytes_of("close"));
    return response_queue(x->connection, &x->reply, x->head.request_id);
}

static void interject(exchange *x) {
    x->stage = STAGE_LINGERING;
    x->deadline = MAX(x->deadline, clock_now() + LEAST_LINGER);
    response_interject(x->connection, &x->reply, x->head.request_id);
}

static void interject_unless_brief(exchange *x) {
    uint64_t length = x->head.length;
    bool brief = (length == UNKNOWN_LENGTH ? x->arrived : length - x->arrived) <= WORTH_DISCARDING;
    if (!brief || x->status == MHD_HTTP_CONTENT_TOO_LARGE || x->status == MHD_HTTP_UNAUTHORIZED)
        interject(x);
}

/* Where such a request ends is in doubt, so nothing after it may be taken for another. */
static void refuse_head(exchange *x, unsigned status, const error *err) {
    exchange_log_failure(x, err);
    reply r = reply_of_error(err);
    r.status = status;
    exchange_reply(x, &r);
    interject(x);
}

static enum MHD_Result on_headers(exchange *x, const char *version) {
    httpd *h = x->httpd;
    x->began = clock_now();
    x->deadline = x->began + h->plan.timeout;
    list_append(&h->exchanges, &x->link);
    h->exchange_count++;
    httpd_watch_timeouts(h);

    error err;
    unsigned refusal = head_read(x->connection, version, &x->head, &err);
    if (!x->head.request_id) {
        id_source_next(&h->ids, x->made_id);
        x->head.request_id = x->made_id;
    }
    if (refusal) {
        refuse_head(x, refusal, &err);
        return MHD_YES;
    }

    h->plan.begin(h->plan.context, x);
    x->stage = STAGE_BODY;
    if (x->events || x->head.length == 0) return MHD_YES;
    /* A reply from this first call closes the connection, but spares the client the upload. */
    if (x->head.expects_continue) return send_reply(x);
    interject_unless_brief(x);
    return MHD_YES;
}

static void on_piece(exchange *x, bytes data) {
    x->arrived += data.size;
    if (x->events) x->events->piece(x->owner, data);
    if (!x->events && x->stage == STAGE_BODY) interject_unless_brief(x);
}

/* Called when the body has ended, and then until there is a reply. */
static enum MHD_Result on_whole(exchange *x) {
    if (x->stage == STAGE_LINGERING) return MHD_NO;
    if (x->stage == STAGE_BODY) {
        x->stage = STAGE_WORKING;
        if (x->events) x->events->received(x->owner);
    }
    if (!x->events) return send_reply(x);
    exchange_wait(x);
    return MHD_YES;
}

enum MHD_Result exchange_on_access(void *context, struct MHD_Connection *library, const char *path,
                                   const char *method, const char *version, const char *data,
                                   size_t *size, void **state) {
    exchange *x = *state;
    if (!x) {
        connection *c = connection_of(library);
        if (!connection_begin_request(c, method)) return MHD_NO;
        *state = x = xmalloc(sizeof *x);
        *x = (exchange){.httpd = context, .connection = c, .method = method, .path = path};
        return on_headers(x, version);
    }
    if (*size == 0) return on_whole(x);
    on_piece(x, (bytes){data, *size});
    *size = 0;
    return MHD_YES;
}

void exchange_abort(exchange *x, const error *why) {
    if (x->events) x->events->aborted(x->owner, why);
    assert(!x->events);
    if (x->stage == STAGE_BODY) interject(x);
}

void exchange_on_end(void *context, struct MHD_Connection *library, void **state,
                     enum MHD_RequestTerminationCode how) {
    httpd *h = context;
    exchange *x = *state;
    connection_end_request(connection_of(library));
    if (!x) return;
    bool cut_short = x->stage == STAGE_SENDING && how != MHD_REQUEST_TERMINATED_COMPLETED_OK;
    exchange_end_wait(x);
    x->stage = STAGE_GONE;
    exchange_abort(x, &client_left);
    if (h->plan.access_log) {
        access_record record = record_of(x);
        record.cut_short = cut_short;
        access_log_write(&record);
    }
    if (h->draining) h->last_busy = clock_now();
    list_remove(&x->link);
    h->exchange_count--;
    reply_free(&x->reply);
    free(x);
    *state = NULL;
}
