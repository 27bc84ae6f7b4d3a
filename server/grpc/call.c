#include "server/grpc/call.h"

#include <stdlib.h>
#include <strings.h>

#include "server/access/allowed_hosts.h"
#include "server/grpc/call_trace.h"
#include "server/grpc/from_json.h"
#include "server/grpc/infer_write.h"
#include "server/protocol/delivery.h"

/* A request's place among the answers of its call. It has one of the three. */
typedef struct turn {
    grpc_call *call;
    list link, unstarted;
    size_t request_size;
    grpc_request *request;
    response *response;
    verdict *verdict; /* that ends the call */
} turn;

struct grpc_call {
    grpc_service *service;
    relay *relay; /* NULL once it has finished */
    list turns;
    list unstarted; /* a verdict stays here, so that nothing after it runs and goes unanswered */
    bool has_ended; /* no message follows */
    grpc_feed *feed;

    /* A request may be answered from deep inside the scheduler, which is no place to start or to
     * fail another. That waits for this letter. */
    letter resumption;
    bool is_resuming;
};

static turn *add_turn(grpc_call *c) {
    turn *t = xmalloc(sizeof *t);
    *t = (turn){.call = c};
    list_append(&c->turns, &t->link);
    list_init(&t->unstarted);
    return t;
}

static void free_turn(turn *t) {
    list_remove(&t->link);
    list_remove(&t->unstarted);
    response_free(t->response);
    free(t->verdict);
    free(t);
}

static void finish(grpc_call *c, verdict *v) {
    relay_finish(c->relay, v);
    c->relay = NULL;
    if (c->feed) c->feed->ended(c->feed);
    c->feed = NULL;
}

static void hand_over(turn *t) {
    if (t->response)
        relay_respond(t->call->relay, t->response);
    else
        finish(t->call, t->verdict);
    t->response = NULL;
    t->verdict = NULL;
}

static void send_answers(grpc_call *c) {
    LIST_EACH (&c->turns, turn, link, t) {
        if (t->request) break;
        if (c->relay) hand_over(t);
        free_turn(t);
    }
    if (c->relay && c->has_ended && !c->feed && list_empty(&c->turns)) finish(c, NULL);
}

static grpc_request *next_to_start(const grpc_call *c) {
    const turn *t = LIST_FIRST(&c->unstarted, turn, unstarted);
    return t && t->request && t->request->is_prepared ? t->request : NULL;
}

static void resume(letter *l);

/* After any change. It may free the call. */
static void go_on(grpc_call *c) {
    send_answers(c);
    if (c->is_resuming) return;
    c->is_resuming = c->relay ? next_to_start(c) != NULL : !list_empty(&c->turns);
    if (c->is_resuming)
        post_to_main(&c->resumption, resume);
    else if (!c->relay)
        free(c);
}

/* The call must have finished, and be kept from being freed. */
static void fail_requests(grpc_call *c, const error *why) {
    send_answers(c);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see a freed turn leave the list */
    for (turn *t; (t = LIST_FIRST(&c->turns, turn, link));)
        grpc_fail(t->request, why);
}

static void resume(letter *l) {
    grpc_call *c = CONTAINER_OF(l, grpc_call, resumption);
    for (grpc_request *r; c->relay && (r = next_to_start(c));) {
        list_remove(&r->turn->unstarted);
        r->method->handle(r);
    }
    if (!c->relay) fail_requests(c, &job_cancelled);
    c->is_resuming = false;
    go_on(c);
}

/* Takes over one of the two. */
static void answer(grpc_request *r, response *given, verdict *v) {
    turn *t = r->turn;
    r->turn = NULL;
    t->request = NULL;
    t->response = given;
    t->verdict = v;
    if (given) {
        given->request_size = t->request_size;
        list_remove(&t->unstarted);
    } else if (list_empty(&t->unstarted)) {
        list_insert_before(t->call->unstarted.next, &t->unstarted);
    }
    go_on(t->call);
}

static void send_reply(request *succeeded) {
    grpc_request *r = grpc_request_of(succeeded);
    response *made = response_create();
    made->reply = r->reply;
    r->reply = (reply){0};
    grpc_trace_end(succeeded, RPC_OK);
    answer(r, made, NULL);
}

void grpc_reply(grpc_request *r) {
    deliver_reply(&r->request, &r->reply, send_reply);
}

void grpc_reply_json(grpc_request *r, buffer *json) {
    buffer *out = &r->reply.body;
    error err;
    wire_open_message(out);
    bool ok = message_from_json(out, r->method->gives, json, &err);
    wire_close_message(out, out->size);
    buffer_free(json);
    if (ok)
        grpc_reply(r);
    else
        grpc_fail(r, &err);
}

void grpc_reply_text(grpc_request *r, const char *json) {
    buffer copy = {0};
    buffer_puts(&copy, json);
    grpc_reply_json(r, &copy);
}

void grpc_fail(grpc_request *r, const error *err) {
    request_fail(&r->request, err);
}

void grpc_fail_as(grpc_request *r, rpc_status status, const error *err) {
    r->refusal = status;
    grpc_fail(r, err);
}

/* Until it is prepared, it has no id by which a client could tell which request has failed. */
static bool stream_outlives(const grpc_request *r) {
    const relay *link = r->turn->call->relay;
    return link && r->is_prepared && method_is(r->method, METHOD_TAKES_STREAM) &&
           strcasecmp(metadata_bytes(&link->metadata, META_ERRORS_END_STREAM).data, "true") != 0;
}

static void on_failed(request *failed, const error *err) {
    grpc_request *r = grpc_request_of(failed);
    rpc_status status = r->refusal ? r->refusal : rpc_status_of(err->kind);
    grpc_trace_end(failed, status);
    if (stream_outlives(r)) {
        response *made = response_create();
        infer_failure_write(buffer_view(&r->id), err, &made->reply);
        answer(r, made, NULL);
    } else {
        verdict *v = verdict_create(err);
        v->status = status;
        answer(r, NULL, v);
    }
}

static void on_freed(request *freed) {
    grpc_request *r = grpc_request_of(freed);
    message_free(r->message);
    unpacked_free(&r->asked);
    buffer_free(&r->id);
    reply_free(&r->reply);
    free(r);
}

bool grpc_name_model(grpc_request *g, bytes name, bytes version, error *err) {
    request *r = &g->request;
    /* No folder has so long a name, so what is left of a longer one finds nothing either. */
    buffer_append(&r->model_name, name.data, MIN(name.size, KIB));
    snprintf(r->model_version, sizeof r->model_version, "%.*s", BYTES_ARG(version));
    if (bytes_are(version, r->model_version)) return true;
    return error_set(err, ERR_NOT_FOUND, "Request for unknown model: '%.*s' has no such version",
                     BYTES_ARG(name));
}

static bool prepare(request *prepared, error *err) {
    grpc_request *r = grpc_request_of(prepared);
    if (r->message->is_compressed && !message_inflate(r->message, r->encoding, err)) return false;
    if (!method_is(r->method, METHOD_RUNS_MODEL))
        return message_charge_to(r->message, prepared, err) &&
               unpack(prepared, r->method->takes, message_content(r->message), &r->asked, err);
    if (!envelope_read(r->message, &r->envelope, err)) return false;
    buffer_append(&r->id, r->envelope.id.data, r->envelope.id.size);
    return true;
}

static size_t preparing_cost(const grpc_request *r) {
    if (r->message->is_compressed) return ALWAYS_HEAVY;
    return method_is(r->method, METHOD_RUNS_MODEL) ? 0 : r->message->size;
}

/* A sequence's steps run in the order in which they are started. */
static void start_in_turn(request *prepared) {
    grpc_request *r = grpc_request_of(prepared);
    grpc_call *c = r->turn->call;
    r->is_prepared = true;
    if (!c->relay || next_to_start(c) != r) return;
    list_remove(&r->turn->unstarted);
    go_on(c);
    r->method->handle(r);
}

static bool check_key(const grpc_service *s, const metadata *m, error *err) {
    return (m->method && method_is(m->method, METHOD_IS_PROBE)) ||
           credentials_check(s->credentials, metadata_text(m, META_AUTHORIZATION), err);
}

/* A stream may outlast its key. */
static bool admit_request(grpc_request *r, const relay *from, error *err) {
    const metadata *m = &from->metadata;
    if (r->request.began_at >= from->deadline) {
        *err = deadline_passed;
        return false;
    }
    if (method_is(r->method, METHOD_IS_PROBE)) return true;
    if (!check_key(r->service, m, err)) return false;
    r->request.caller =
        credentials_caller(r->service->credentials, metadata_text(m, META_AUTHORIZATION));
    return true;
}

static void on_message(void *call, rpc_message *m) {
    static const request_events from_core = {on_failed, on_freed};
    grpc_call *c = call;
    const metadata *head = &c->relay->metadata;
    grpc_request *r = xmalloc(sizeof *r);
    *r = (grpc_request){.service = c->service,
                        .method = head->method,
                        .message = m,
                        .turn = add_turn(c),
                        .encoding = head->encoding};
    r->turn->request = r;
    r->turn->request_size = m->size;
    list_append(&c->unstarted, &r->turn->unstarted);
    request_begin(&r->request, c->service->core, &from_core,
                  method_is(r->method, METHOD_RUNS_MODEL));
    r->request.received_at = r->request.began_at;
    grpc_trace_begin(&r->request, head);

    error err;
    if (admit_request(r, c->relay, &err))
        request_do(&r->request, preparing_cost(r), prepare, start_in_turn);
    else
        grpc_fail(r, &err);
}

static void on_ended(void *call, const error *fault) {
    grpc_call *c = call;
    c->has_ended = true;
    if (fault) add_turn(c)->verdict = verdict_create(fault);
    go_on(c);
}

static void on_gone(void *call, const error *why) {
    grpc_call *c = call;
    bool was_resuming = c->is_resuming;
    c->is_resuming = true;
    finish(c, NULL);
    fail_requests(c, why);
    c->is_resuming = was_resuming;
    go_on(c);
}

/* That there is no such method, only a holder of a key may learn. */
static bool admit_call(const grpc_service *s, relay *r, error *err) {
    const metadata *m = &r->metadata;
    bool is_probe = m->method && method_is(m->method, METHOD_IS_PROBE);
    const char *host =
        metadata_text(m, metadata_text(m, META_AUTHORITY) ? META_AUTHORITY : META_HOST);
    r->closes_connection = !admission_check(r->client, err);
    return (is_probe || !r->closes_connection) &&
           allowed_hosts_check(s->registry->options, bytes_of(host ? host : ""), host, is_probe,
                               err) &&
           check_key(s, m, err) &&
           (m->method || error_set(err, ERR_UNSUPPORTED, "there is no method %.200s",
                                   metadata_bytes(m, META_PATH).data));
}

static void on_begun(void *service, relay *r) {
    error err;
    if (!admit_call(service, r, &err)) {
        relay_finish(r, verdict_create(&err));
        return;
    }
    grpc_call *c = r->call = xmalloc(sizeof *c);
    *c = (grpc_call){.service = service, .relay = r};
    list_init(&c->turns);
    list_init(&c->unstarted);
}

const call_events grpc_call_events = {on_begun, on_message, on_ended, on_gone};

void grpc_feed_open(grpc_feed *f, grpc_request *r) {
    f->call = r->turn->call;
    f->call->feed = f;
}

void grpc_feed_send(grpc_feed *f, bytes packed) {
    response *made = add_turn(f->call)->response = response_create();
    buffer_append(&made->reply.body, packed.data, packed.size);
    go_on(f->call);
}

void grpc_feed_end(grpc_feed *f, const error *why) {
    on_ended(f->call, why);
}
