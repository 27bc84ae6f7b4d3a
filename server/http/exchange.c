#include <assert.h>
#include <poll.h>
#include <stdlib.h>

#include "server/http/private.h"
#include "server/http/response.h"
#include "server/http/url.h"

/* To keep a connection alive, this much of an unwanted body is read before the reply goes out. */
#define WORTH_DISCARDING MIB
/* How long a client that has been answered may go on sending. */
#define LEAST_LINGER (2 * SECOND)
/* Younger exchanges are not worth the system call that asks whether their client is there. */
#define CHECK_CLIENT_AFTER (20 * MILLISECOND)

enum { MOST_PARAMETERS = 32 };

typedef enum stage {
    STAGE_HEADERS,
    STAGE_BODY,
    STAGE_WORKING,
    STAGE_SUSPENDED,
    STAGE_SENDING,
    STAGE_LINGERING, /* answered behind the library's back; the rest of the body is thrown away */
    STAGE_GONE,
} stage;

struct exchange {
    httpd *httpd;
    list link;
    struct MHD_Connection *connection;
    const char *method, *path;
    uint64_t began, deadline, length, arrived;
    stage stage;

    const exchange_events *events; /* NULL once the owner has replied */
    void *owner;
    reply reply;
};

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
    return MHD_lookup_connection_value(x->connection, MHD_HEADER_KIND, name);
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
    MHD_get_connection_values(x->connection, MHD_GET_ARGUMENT_KIND, add_parameter, out);
}

uint64_t exchange_length(const exchange *x) {
    return x->length;
}

uint64_t exchange_age(const exchange *x) {
    return clock_now() - x->began;
}

void exchange_reply(exchange *x, reply *r) {
    assert(on_loop_thread() && x->reply.status == 0);
    x->events = NULL;
    x->reply = *r;
    *r = (reply){0};
    if (x->reply.status == 0) x->reply.status = 200;
    x->httpd->plan.responses[x->reply.status]++;
    if (x->stage != STAGE_SUSPENDED) return;
    x->stage = STAGE_WORKING;
    MHD_resume_connection(x->connection);
    httpd_wake(x->httpd);
}

static enum MHD_Result send_reply(exchange *x) {
    x->stage = STAGE_SENDING;
    if (x->httpd->draining) reply_add_header(&x->reply, "Connection", "close");
    return response_queue(x->connection, &x->reply);
}

static void interject(exchange *x) {
    x->stage = STAGE_LINGERING;
    x->deadline = MAX(x->deadline, clock_now() + LEAST_LINGER);
    response_interject(x->connection, &x->reply);
}

static void interject_unless_brief(exchange *x) {
    bool brief = x->length == UNKNOWN_LENGTH ? x->arrived <= WORTH_DISCARDING
                                             : x->length - x->arrived <= WORTH_DISCARDING;
    if (!brief || x->reply.status == MHD_HTTP_CONTENT_TOO_LARGE) interject(x);
}

static uint64_t read_length(const exchange *x) {
    const char *text = exchange_header(x, "Content-Length");
    if (exchange_header(x, "Transfer-Encoding")) return UNKNOWN_LENGTH;
    return text ? MIN(strtoull(text, NULL, 10), UNKNOWN_LENGTH - 1) : 0;
}

static enum MHD_Result on_headers(exchange *x) {
    httpd *h = x->httpd;
    x->began = clock_now();
    x->deadline = x->began + h->plan.timeout;
    x->length = read_length(x);
    list_append(&h->exchanges, &x->link);
    httpd_start_patrol(h);

    h->plan.begin(h->plan.context, x);
    x->stage = STAGE_BODY;
    if (x->events || x->length == 0) return MHD_YES;
    /* A reply from this first call closes the connection, but spares a waiting client the upload.
     */
    if (exchange_header(x, "Expect")) return send_reply(x);
    interject_unless_brief(x);
    return MHD_YES;
}

static void on_piece(exchange *x, bytes data) {
    x->arrived += data.size;
    if (x->events) x->events->piece(x->owner, data);
    if (!x->events && x->stage == STAGE_BODY) interject_unless_brief(x);
}

/* Called when the body has ended, and again after a resume. */
static enum MHD_Result on_whole(exchange *x) {
    if (x->stage == STAGE_LINGERING) return MHD_NO;
    x->stage = STAGE_WORKING;
    if (x->events) x->events->received(x->owner);
    if (!x->events) return send_reply(x);
    x->stage = STAGE_SUSPENDED;
    MHD_suspend_connection(x->connection);
    return MHD_YES;
}

enum MHD_Result exchange_on_access(void *context, struct MHD_Connection *connection,
                                   const char *path, const char *method, const char *version,
                                   const char *data, size_t *size, void **state) {
    (void)version;
    exchange *x = *state;
    if (!x) {
        *state = x = xmalloc(sizeof *x);
        *x = (exchange){.httpd = context, .connection = connection, .method = method, .path = path};
        return on_headers(x);
    }
    if (*size == 0) return on_whole(x);
    on_piece(x, (bytes){data, *size});
    *size = 0;
    return MHD_YES;
}

static void abort_exchange(exchange *x, const error *why) {
    if (x->events) x->events->aborted(x->owner, why);
    assert(!x->events);
    if (x->stage == STAGE_BODY) interject(x);
}

static const error client_left = {ERR_CANCELLED, "the client closed the connection"};

void exchange_on_end(void *context, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode how) {
    (void)connection, (void)how;
    httpd *h = context;
    exchange *x = *state;
    if (!x) return;
    x->stage = STAGE_GONE;
    abort_exchange(x, &client_left);
    if (h->draining) h->last_busy = clock_now();
    list_remove(&x->link);
    reply_free(&x->reply);
    free(x);
    *state = NULL;
}

/* The library does not watch a suspended connection. */
static bool client_has_left(const exchange *x) {
    struct pollfd socket = {.fd = connection_socket(x->connection), .events = POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}

static void on_deadline(exchange *x) {
    if (x->stage == STAGE_LINGERING) {
        shutdown(connection_socket(x->connection), SHUT_RDWR);
        return;
    }
    error err;
    error_format(&err, ERR_DEADLINE, "the request %s within %g seconds (--timeout)",
                 x->stage == STAGE_BODY ? "did not arrive" : "was not answered",
                 clock_seconds(x->httpd->plan.timeout));
    abort_exchange(x, &err);
}

void exchanges_patrol(httpd *h) {
    uint64_t now = clock_now();
    LIST_EACH (&h->exchanges, exchange, link, x) {
        if (x->stage == STAGE_SENDING) continue;
        if (now >= x->deadline)
            on_deadline(x);
        else if (x->stage == STAGE_SUSPENDED && now - x->began >= CHECK_CLIENT_AFTER &&
                 client_has_left(x))
            abort_exchange(x, &client_left);
    }
}

void exchanges_abort(httpd *h, const error *why) {
    LIST_EACH (&h->exchanges, exchange, link, x)
        abort_exchange(x, why);
}
