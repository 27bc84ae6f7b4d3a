#include "server/http/exchange.h"

#include <assert.h>
#include <stdlib.h>

#include "server/event/loop.h"
#include "server/http/head.h"
#include "server/http/header_list.h"
#include "server/http/plan.h"
#include "server/http/url.h"

/* No more than a request may hold without being charged. */
#define WORTH_GATHERING (16 * KIB)

struct exchange {
    exchange_origin origin;
    size_t thread; /* the socket's, which may be gone by the time of the reply */
    /* One until the reply is back, and one for each letter that may cross it. */
    atomic_uint holds;

    /* Each letter hands over what follows it. */
    letter begun, owned;
    const exchange_events *events;
    void *owner;
    letter whole;
    buffer gathered;
    letter broken;
    error why;
    letter replied;
    reply reply;
    bool ends_connection;

    enum { GATHERING, FEEDING, WHOLE, BROKEN } body; /* the I/O thread's */
    struct {
        bool is_spare, awaits_body, has_body, has_replied;
    } main;
};

static void release(exchange *x) {
    if (--x->holds > 0) return;
    buffer_free(&x->gathered);
    free(x);
}

const char *exchange_method(const exchange *x) {
    return x->origin.head->method;
}

const char *exchange_path(const exchange *x) {
    return x->origin.head->path;
}

bytes exchange_host(const exchange *x) {
    return x->origin.head->host;
}

const char *exchange_header(const exchange *x, const char *name) {
    return head_find(x->origin.head, name);
}

const char *exchange_request_id(const exchange *x) {
    return x->origin.head->request_id;
}

bytes exchange_traceparent(const exchange *x) {
    return x->origin.head->traceparent;
}

void exchange_query(const exchange *x, parameter_taker *take, void *context) {
    const char *name, *value;
    for (bytes rest = x->origin.head->query; header_list_take(&rest, &name, &value);) {
        buffer decoded = {0};
        url_decode(&decoded, bytes_of(name));
        size_t split = decoded.size;
        url_decode(&decoded, bytes_of(value));
        take(context, (bytes){decoded.data, split}, bytes_after(buffer_view(&decoded), split));
        buffer_free(&decoded);
    }
}

uint64_t exchange_length(const exchange *x) {
    return x->origin.head->is_chunked ? UNKNOWN_LENGTH : x->origin.head->length;
}

void exchange_log_failure(const exchange *x, const error *err) {
    head_log_failure(x->origin.head, err);
}

/* On the main thread. */

static void on_owned(letter *l);
static void on_replied(letter *l);

static void on_begun(letter *l) {
    exchange *x = CONTAINER_OF(l, exchange, begun);
    x->main.is_spare = admission_is_spare(x->origin.socket);
    x->origin.plan->begin(x->origin.plan->context, x);
}

bool exchange_check_room(exchange *x, error *err) {
    x->main.is_spare = !admission_check(x->origin.socket, err);
    return !x->main.is_spare;
}

void exchange_own(exchange *x, const exchange_events *events, void *owner) {
    x->events = events;
    x->owner = owner;
    x->main.awaits_body = true;
    if (exchange_length(x) > WORTH_GATHERING || x->origin.head->expects_continue)
        post_to_io(x->thread, &x->owned, on_owned);
}

static void end_body(exchange *x, const error *err) {
    x->main.awaits_body = false;
    x->main.has_body = !err;
    x->events->received(x->owner, err);
}

static void on_whole(letter *l) {
    exchange *x = CONTAINER_OF(l, exchange, whole);
    error err;
    bool ok = x->main.has_replied || x->gathered.size == 0 ||
              x->events->piece(x->owner, buffer_view(&x->gathered), &err);
    buffer_free(&x->gathered);
    if (x->main.awaits_body) end_body(x, ok ? NULL : &err);
    release(x);
}

static void on_broken(letter *l) {
    exchange *x = CONTAINER_OF(l, exchange, broken);
    if (x->main.awaits_body)
        end_body(x, &x->why);
    else if (!x->main.has_replied)
        x->events->aborted(x->owner, &x->why);
    assert(x->main.has_replied);
    release(x);
}

/* Whether the rest of the body is not worth reading, however small. */
static bool condemns_body(const exchange *x, unsigned status) {
    return !x->main.has_body && exchange_length(x) > 0 &&
           (status == MHD_HTTP_CONTENT_TOO_LARGE || status == MHD_HTTP_UNAUTHORIZED ||
            status == MHD_HTTP_GATEWAY_TIMEOUT);
}

void exchange_reply(exchange *x, reply *r) {
    assert(on_loop_thread() && !x->main.has_replied);
    x->main.has_replied = true;
    x->reply = *r;
    *r = (reply){0};
    if (x->reply.status == 0) x->reply.status = MHD_HTTP_OK;
    x->ends_connection = x->main.is_spare || condemns_body(x, x->reply.status);
    x->origin.plan->responses[x->reply.status]++;
    post_to_io(x->thread, &x->replied, on_replied);
}

/* On the I/O thread. */

exchange *exchange_start(const exchange_origin *origin) {
    exchange *x = xmalloc(sizeof *x);
    *x = (exchange){.origin = *origin, .thread = origin->socket->thread, .holds = 1};
    post_to_main(&x->begun, on_begun);
    return x;
}

bool exchange_is_full(const exchange *x, size_t more) {
    return x->body == GATHERING && x->gathered.size + more > WORTH_GATHERING;
}

void exchange_feed(exchange *x, bytes data) {
    error err;
    if (x->body == GATHERING)
        buffer_append(&x->gathered, data.data, data.size);
    else if (x->body == FEEDING && !x->events->piece(x->owner, data, &err))
        exchange_abort(x, &err);
}

void exchange_end_body(exchange *x) {
    if (x->body >= WHOLE) return;
    x->body = WHOLE;
    x->holds++;
    post_to_main(&x->whole, on_whole);
}

void exchange_abort(exchange *x, const error *why) {
    if (x->body == BROKEN) return;
    x->body = BROKEN;
    x->why = *why;
    x->holds++;
    post_to_main(&x->broken, on_broken);
}

static void on_owned(letter *l) {
    exchange *x = CONTAINER_OF(l, exchange, owned);
    if (x->body == GATHERING) {
        x->body = FEEDING;
        if (x->gathered.size > 0) exchange_feed(x, buffer_view(&x->gathered));
        buffer_free(&x->gathered);
    }
    x->origin.owned(x->origin.context);
}

static void on_replied(letter *l) {
    exchange *x = CONTAINER_OF(l, exchange, replied);
    if (x->events && x->body < WHOLE)
        exchange_abort(x, &(error){ERR_CANCELLED, "the request has its reply"});
    x->origin.replied(x->origin.context, &x->reply, x->ends_connection);
    release(x);
}
