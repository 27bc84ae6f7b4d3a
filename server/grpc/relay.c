#include "server/grpc/relay.h"

#include <stdlib.h>

const error deadline_passed = {ERR_DEADLINE, "the call's deadline has passed (grpc-timeout)"};

response *response_create(void) {
    response *r = xcalloc(1, sizeof *r);
    list_init(&r->link);
    return r;
}

static void free_response(letter *l) {
    response *r = CONTAINER_OF(l, response, letter);
    reply_free(&r->reply);
    free(r);
}

void response_free(response *r) {
    if (!r) return;
    if (r->reply.release)
        post_to_main(&r->letter, free_response);
    else
        free_response(&r->letter);
}

verdict *verdict_create(const error *err) {
    verdict *v = xmalloc(sizeof *v);
    *v = (verdict){rpc_status_of(err->kind), *err};
    return v;
}

relay *relay_create(client_socket *client) {
    relay *r = xmalloc(sizeof *r);
    *r = (relay){.client = client, .thread = client->thread, .holds = 1};
    return r;
}

static relay *relay_hold(relay *r) {
    atomic_fetch_add_explicit(&r->holds, 1, memory_order_relaxed);
    return r;
}

void relay_drop(relay *r) {
    if (atomic_fetch_sub_explicit(&r->holds, 1, memory_order_acq_rel) > 1) return;
    metadata_free(&r->metadata);
    free(r->verdict);
    free(r->fault);
    free(r->why_gone);
    free(r);
}

/* The call has the hold of this letter, and hands it to its own last one. */
static void on_begun(letter *l) {
    relay *r = CONTAINER_OF(l, relay, begun);
    r->to_call->begun(r->service, r);
}

void relay_begin(relay *r) {
    r->has_begun = true;
    post_to_main(&relay_hold(r)->begun, on_begun);
}

static void on_message(letter *l) {
    rpc_message *m = CONTAINER_OF(l, rpc_message, letter);
    relay *r = m->carrier;
    if (r->call)
        r->to_call->message(r->call, m);
    else
        message_free(m);
    relay_drop(r);
}

void relay_message(relay *r, rpc_message *m) {
    m->carrier = relay_hold(r);
    post_to_main(&m->letter, on_message);
}

static void on_ended(letter *l) {
    relay *r = CONTAINER_OF(l, relay, ended);
    if (r->call) r->to_call->ended(r->call, r->fault ? &r->fault->error : NULL);
    relay_drop(r);
}

void relay_end(relay *r, const error *fault) {
    if (fault) r->fault = verdict_create(fault);
    post_to_main(&relay_hold(r)->ended, on_ended);
}

static void on_gone(letter *l) {
    relay *r = CONTAINER_OF(l, relay, gone);
    if (r->call) r->to_call->gone(r->call, &r->why_gone->error);
    relay_drop(r);
}

void relay_leave(relay *r, const error *why) {
    bool must_tell = r->stream && r->has_begun && why;
    r->stream = NULL;
    if (!must_tell) return;
    r->why_gone = verdict_create(why);
    post_to_main(&relay_hold(r)->gone, on_gone);
}

/* It needs no hold, since the call's last letter comes after it. */
static void on_response(letter *l) {
    response *answer = CONTAINER_OF(l, response, letter);
    relay *r = answer->relay;
    if (r->stream)
        r->to_stream->response(r->stream, answer);
    else
        response_free(answer);
}

void relay_respond(relay *r, response *answer) {
    answer->relay = r;
    post_to_io(r->thread, &answer->letter, on_response);
}

static void on_finished(letter *l) {
    relay *r = CONTAINER_OF(l, relay, finished);
    if (r->stream) r->to_stream->finished(r->stream);
    relay_drop(r);
}

void relay_finish(relay *r, verdict *v) {
    r->call = NULL;
    r->verdict = v;
    post_to_io(r->thread, &r->finished, on_finished);
}
