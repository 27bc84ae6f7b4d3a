/* A gRPC connection, up to where its messages would become requests: metadata, framing, flow
 * control and resets. The input is
 *
 *     a byte            how many bytes arrive in each turn of the loop, less one
 *     HTTP/2 frames     that follow the preface and the client's first SETTINGS
 *
 * Each message is sent back. What goes out is whole frames, every call that began is finished, and
 * nothing stays charged. */
#include <stdlib.h>

#include "fuzz.h"
#include "server/event/loop.h"
#include "server/grpc/methods.h"
#include "server/grpc/session.h"

static size_t open_calls;

static void on_begun(void *service, relay *r) {
    (void)service;
    if (!r->metadata.method) {
        relay_finish(r, verdict_create(&(error){ERR_UNSUPPORTED, " 100% \xff\n"}));
        return;
    }
    r->call = r;
    open_calls++;
}

static void on_message(void *call, rpc_message *m) {
    REQUIRE(message_content(m).size == m->size && m->size <= m->terms->limit);
    response *echo = response_create();
    wire_open_message(&echo->reply.body);
    buffer_append(&echo->reply.body, message_content(m).data, m->size);
    wire_close_message(&echo->reply.body, echo->reply.body.size);
    echo->request_size = m->size;
    message_free(m);
    relay_respond(call, echo);
}

static void on_ended(void *call, const error *fault) {
    REQUIRE(!fault || is_explained(fault));
    relay_finish(call, fault ? verdict_create(fault) : NULL);
    open_calls--;
}

static void wake(stream_set *set) {
    (void)set;
}

static void take_output(h2_session *s) {
    uv_run(loop_current(), UV_RUN_NOWAIT);
    session_send(s);
    h2_socket *socket = s->streams.socket;
    const uint8_t *sent = (const uint8_t *)socket->outbox.body.data;
    size_t at = 0;
    while (at + 9 <= socket->queued)
        at += 9 + (size_t)(sent[at] << 16 | sent[at + 1] << 8 | sent[at + 2]);
    REQUIRE(at == socket->queued);
    socket->outbox.body.size = socket->queued = 0;
    streams_free_spent(&s->streams);
}

static void converse(h2_session *s, bytes input) {
    static const char preface[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0";
    size_t step = take_byte(&input) + 1u;
    bool is_open = session_receive(s, (bytes){preface, sizeof preface - 1});
    while (is_open && input.size > 0) {
        bytes piece = {input.data, MIN(step, input.size)};
        input = bytes_after(input, piece.size);
        is_open = session_receive(s, piece);
        if (is_open) take_output(s);
    }
    if (!is_open) return;

    /* Then one of the ways in which the server ends calls. */
    if (step % 4 == 1) streams_cut_off(&s->streams);
    if (step % 4 == 2) streams_abort(&s->streams, &job_cancelled);
    for (uint64_t later = 0; step % 4 == 3 && later <= 2 * SECOND; later += SECOND)
        streams_check(&s->streams, false, clock_now() + later);
    take_output(s);
}

void fuzz_one(bytes input) {
    static const options limits = {.timeout = 10 * SECOND, .client_timeout = SECOND};
    static const call_events events = {on_begun, on_message, on_ended, on_ended};
    static _Atomic uint64_t responses[RPC_STATUS_LIMIT];
    static budget ledger;
    if (!on_loop_thread()) {
        loop_open();
        REQUIRE(io_threads_open(1, &(error){0}));
        budget_open(&ledger, (budget_terms){64 * KIB, 64 * KIB, "--queue-bytes", 0});
    }
    share all;
    share_init(&all, &ledger);
    message_terms terms = {32 * KIB, "--max-body", .share = &all};
    grpc_plan plan = {&limits,
                      grpc_methods,
                      &events,
                      .tensors = terms,
                      .others = terms,
                      .connections = &all,
                      .window = 64 * KIB,
                      .most_requests = 2,
                      .most_stream_bytes = KIB,
                      .responses = responses};
    h2_socket socket = {0};
    h2_session s = {.streams = {.plan = &plan,
                                .client = &(client_socket){0},
                                .socket = &socket,
                                .ids = &(id_source){0},
                                .wake = wake}};
    REQUIRE(session_open(&s));
    converse(&s, input);
    session_close(&s);
    uv_run(loop_current(), UV_RUN_NOWAIT);
    reply_free(&socket.outbox);
    REQUIRE(open_calls == 0 && budget_used(&ledger) == 0);
}
