#include "server/api/call.h"

#include <stdlib.h>

#include "base/clock.h"
#include "server/api/call_trace.h"
#include "server/api/cors.h"
#include "server/api/cross_site.h"
#include "server/api/timing.h"
#include "server/http/url.h"
#include "server/inference/resolve.h"
#include "server/protocol/delivery.h"

static void answer(call *c, reply *r) {
    cors_add_headers(c->api->registry->options->cors, c->exchange, r);
    call_trace_reply(&c->request, r);
    exchange_reply(c->exchange, r);
    c->exchange = NULL;
}

static bool is_overload(const call *c) {
    const request *r = &c->request;
    if (c->api->draining || !c->route || route_is(c->route, IS_PROBE)) return false;
    return r->model_name.size == 0 ||
           registry_check_model(c->api->registry, buffer_view(&r->model_name),
                                bytes_of(r->model_version), &(error){0});
}

static reply refusal_of(const call *c, const error *err) {
    dialect d =
        c->route ? c->route->dialect : route_dialect(c->api->routes, exchange_path(c->exchange));
    /* With any other kind, a pool thread may still be writing these. */
    if (err->kind == ERR_INVALID) return dialect_refusal(d, err, c->cause, c->faulty_field);
    refusal_cause cause = CAUSE_USUAL;
    if (err->kind == ERR_TOO_LARGE && c->request.received_at) cause = CAUSE_TOO_LONG;
    if (err->kind == ERR_UNAVAILABLE && d != DIALECT_OWN && is_overload(c)) cause = CAUSE_OVERLOAD;
    return dialect_refusal(d, err, cause, NULL);
}

static void on_failed(request *r, const error *err) {
    call *c = call_of(r);
    exchange_log_failure(c->exchange, err);
    reply refusal = refusal_of(c, err);
    if (err->kind == ERR_WRONG_METHOD) {
        buffer methods = {0};
        route_put_methods(&methods, c->api->routes, exchange_path(c->exchange));
        reply_put_header(&refusal, "Allow", buffer_view(&methods));
        buffer_free(&methods);
    }
    timing_add_header(&refusal, r);
    answer(c, &refusal);
}

static void on_freed(request *r) {
    call *c = call_of(r);
    body_free(&c->body);
    reply_free(&c->reply);
    free(c);
}

static void send_reply(request *r) {
    answer(call_of(r), &call_of(r)->reply);
}

void call_reply(call *c) {
    timing_add_header(&c->reply, &c->request);
    body_free(&c->body);
    deliver_reply(&c->request, &c->reply, send_reply);
}

void call_reply_json(call *c) {
    c->reply.content_type = JSON_TYPE;
    call_reply(c);
}

void call_fail(call *c, const error *err) {
    request_fail(&c->request, err);
}

static void on_aborted(void *owner, const error *why) {
    call_fail(owner, why);
}

static bool on_piece(void *owner, bytes data, error *err) {
    return body_append(&((call *)owner)->body, data, err);
}

static void handle(request *r) {
    call_of(r)->route->handle(call_of(r));
}

static bool settle(request *r, error *err) {
    return body_settle(&call_of(r)->body, err);
}

static void settle_body(request *r) {
    request_do(r, body_settling_cost(&call_of(r)->body), settle, handle);
}

static bool needs_model(const call *c) {
    return c->request.model_name.size > 0 && route_is(c->route, NEEDS_READY_MODEL);
}

static void on_received(void *owner, const error *err) {
    call *c = owner;
    if (!request_take_back(&c->request)) return;
    if (err) {
        call_fail(c, err);
        return;
    }
    c->request.received_at = clock_now();
    if (needs_model(c))
        request_await_model(&c->request, settle_body);
    else
        settle_body(&c->request);
}

bool call_check_key(const call *c, error *err) {
    return credentials_check(&c->api->credentials, exchange_header(c->exchange, "Authorization"),
                             err);
}

static bool identify(call *c, error *err) {
    const char *authorization = exchange_header(c->exchange, "Authorization");
    if (!credentials_check(&c->api->credentials, authorization, err)) return false;
    c->request.caller = credentials_caller(&c->api->credentials, authorization);
    return true;
}

/* That there is no such route, only a holder of a key may learn. */
static bool admit(call *c, error *err) {
    const route *r = c->route;
    if (r && route_is(r, IS_PROBE)) return true;
    return exchange_check_room(c->exchange, err) &&
           ((r && route_is(r, IS_PUBLIC)) || identify(c, err)) && r;
}

static bool find_model(call *c, route_match match, error *err) {
    request *r = &c->request;
    url_decode(&r->model_name, match.model);
    if (match.version.size > 0)
        snprintf(r->model_version, sizeof r->model_version, "%.*s", BYTES_ARG(match.version));
    return !needs_model(c) || request_find_model(r, err);
}

void call_begin(api *a, exchange *x) {
    static const exchange_events from_client = {on_piece, on_received, on_aborted};
    static const request_events from_core = {on_failed, on_freed};
    error err;
    route_match match;
    const route *r = route_find(a->routes, exchange_method(x), exchange_path(x), &match, &err);
    call *c = xmalloc(sizeof *c);
    *c = (call){.api = a, .exchange = x, .route = r};
    request_begin(&c->request, a->core, &from_core, r && route_is(r, RUNS_MODEL));
    call_trace_begin(&c->request, x, r);

    bool ok = cross_site_check(a->registry->options, x, r, &err);
    if (ok && cors_is_preflight(a->registry->options->cors, x)) {
        call_reply(c);
    } else if (ok && admit(c, &err) && find_model(c, match, &err) &&
               body_open(&c->body, &c->request, x, r, &err)) {
        request_hold(&c->request); /* while an I/O thread fills its body */
        exchange_own(x, &from_client, c);
    } else {
        call_fail(c, &err);
    }
}
