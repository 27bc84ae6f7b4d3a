#include "server/api/call.h"

#include <stdlib.h>

#include "base/clock.h"
#include "server/api/cors.h"
#include "server/api/timing.h"
#include "server/http/url.h"

static void answer(call *c, reply *r, error_kind ending) {
    if (c->model && c->route && route_is(c->route, RUNS_MODEL))
        stats_count_request(c->model->stats, ending, exchange_age(c->exchange));
    timing_add_header(r, c->received_at, &c->task.job);
    cors_add_headers(c->api->registry->options->cors, c->exchange, r);
    exchange_reply(c->exchange, r);
    c->exchange = NULL;
}

static void answer_error(call *c, const error *err) {
    exchange_log_failure(c->exchange, err);
    reply r = reply_of_error(err);
    if (err->kind == ERR_WRONG_METHOD) {
        buffer methods = {0};
        route_put_methods(&methods, exchange_path(c->exchange));
        reply_put_header(&r, "Allow", buffer_view(&methods));
        buffer_free(&methods);
    }
    answer(c, &r, err->kind);
}

static void destroy(call *c) {
    task_free(&c->task);
    model_release(c->model);
    buffer_free(&c->model_name);
    body_free(&c->body);
    reply_free(&c->reply);
    inference_free(&c->inference);
    buffer_free(&c->photo.content_type);
    pairs_free(&c->photo.fields);
    free(c);
}

void call_reply(call *c) {
    answer(c, &c->reply, ERR_NONE);
    destroy(c);
}

void call_reply_json(call *c) {
    c->reply.content_type = JSON_TYPE;
    call_reply(c);
}

void call_fail(call *c, const error *err) {
    if (c->exchange) answer_error(c, err);
    destroy(c);
}

static void on_task_failed(task *t, const error *err) {
    call_fail(call_of(t), err);
}

static void on_aborted(void *owner, const error *why) {
    call *c = owner;
    answer_error(c, why);
    task_cancel(&c->task, why->kind == ERR_CANCELLED ? CANCEL_UNWANTED : CANCEL_OVERDUE);
}

static void on_piece(void *owner, bytes data) {
    call *c = owner;
    error err;
    if (!body_append(&c->body, data, &err)) call_fail(c, &err);
}

static bool settle(task *t, error *err) {
    return body_settle(&call_of(t)->body, err);
}

static bool needs_model(const call *c) {
    return c->model_name.size > 0 && route_is(c->route, NEEDS_READY_MODEL);
}

static void handle(task *t) {
    call *c = call_of(t);
    error err;
    if (!body_claim(&c->body, 0, &err))
        call_fail(c, &err);
    else if (needs_model(c))
        call_await_model(c, c->route->handle);
    else
        c->route->handle(c);
}

static void on_received(void *owner) {
    call *c = owner;
    c->received_at = clock_now();
    task_do(&c->task, body_settling_cost(&c->body), settle, handle);
}

static bool find_model(call *c, route_match match, error *err) {
    url_decode(&c->model_name, match.model);
    if (match.version.size > 0)
        snprintf(c->model_version, sizeof c->model_version, "%.*s", BYTES_ARG(match.version));
    return !needs_model(c) || call_find_model(c, err);
}

void call_begin(api *a, exchange *x) {
    static const exchange_events events = {on_piece, on_received, on_aborted};
    call *c = xmalloc(sizeof *c);
    *c = (call){.api = a, .exchange = x};
    task_init(&c->task, NULL, on_task_failed);
    exchange_own(x, &events, c);

    error err;
    route_match match;
    bool preflight = cors_is_preflight(a->registry->options->cors, x);
    c->route = route_find(exchange_method(x), exchange_path(x), &match, &err);
    bool ok = !preflight && credentials_admit(&a->credentials, x, c->route, &err) && c->route &&
              find_model(c, match, &err) && body_open(&c->body, a, x, c->route, &err);
    if (preflight)
        call_reply(c);
    else if (!ok)
        call_fail(c, &err);
}
