#include "server/grpc/server.h"

#include <stdlib.h>

#include "server/event/loop.h"
#include "server/grpc/connection.h"
#include "server/grpc/health.h"
#include "server/grpc/methods.h"

#define LAST_WORDS (500 * MILLISECOND)

/* A client can send one window in a round trip. The first is HTTP/2's own. */
#define LEAST_WINDOW (64 * KIB)
#define MOST_WINDOW (4 * MIB)

enum { MOST_REQUESTS_OF_STREAM = 128 };

struct grpc_server {
    grpc_plan plan;
    grpc_service service;
    share arriving, connections; /* of --queue-bytes */
    admission *admission;
    bool is_stopped;
    h2_connections *sites[]; /* by thread */
};

/* One stream by itself must overfill neither a queue nor the ledger: it is slowed down instead. */
static void make_plan(grpc_server *s, const grpc_shared *given) {
    request_core *core = given->core;
    const options *o = core->registry->options;
    message_terms tensors = {o->max_body, "--max-body", &s->arriving, &core->uploads,
                             core->registry->inputs};
    message_terms others = {MIN(o->max_body, MOST_WITHOUT_MODEL),
                            o->max_body > MOST_WITHOUT_MODEL ? "for a method that runs no model"
                                                             : "--max-body",
                            .share = &core->all_others};
    s->plan = (grpc_plan){.options = o,
                          .methods = grpc_methods,
                          .events = &grpc_call_events,
                          .service = &s->service,
                          .tensors = tensors,
                          .others = others,
                          .connections = &s->connections,
                          .window = MIN(MAX(o->queue_bytes / 16, LEAST_WINDOW), MOST_WINDOW),
                          .most_requests = MIN(o->queue_limit, MOST_REQUESTS_OF_STREAM),
                          .most_stream_bytes = MIN(o->queue_bytes / 8, 32 * MIB),
                          .responses = given->responses};
}

static void open_site(void *server, size_t thread) {
    grpc_server *s = server;
    s->sites[thread] = h2_connections_open(&s->plan);
}

static void hand_over(void *server, client_socket *client) {
    h2_connections_add(((grpc_server *)server)->sites[client->thread], client);
}

grpc_server *grpc_open(int listener, const grpc_shared *given) {
    request_core *core = given->core;
    const credentials *c = given->credentials;
    grpc_server *s = xcalloc(1, sizeof *s + io_thread_count() * sizeof(h2_connections *));
    s->service =
        (grpc_service){core, core->registry, c, given->is_draining, health_watch_open(&s->service)};
    share_init(&s->arriving, &core->lanes.bytes);
    share_init(&s->connections, &core->lanes.bytes);
    make_plan(s, given);
    io_threads_each(open_site, s);
    certificate *const *tls = c->grpc_tls ? &c->grpc_tls : c->tls ? &c->tls : NULL;
    s->admission = admission_open(
        listener, &(admission_plan){given->connections, tls, hand_over, h2_connection_evict, s});
    return s;
}

static void drain_site(void *server, size_t thread) {
    h2_connections_drain(((grpc_server *)server)->sites[thread]);
}

static void abort_site(void *server, size_t thread) {
    h2_connections_abort(((grpc_server *)server)->sites[thread]);
}

static void cut_site(void *server, size_t thread) {
    h2_connections_cut(((grpc_server *)server)->sites[thread]);
}

static void close_site(void *server, size_t thread) {
    h2_connections_close(((grpc_server *)server)->sites[thread]);
}

void grpc_stop_accepting(grpc_server *s) {
    if (!s || s->is_stopped) return;
    s->is_stopped = true;
    io_threads_each(drain_site, s);
    admission_stop(s->admission);
    health_watch_stop(s->service.health);
}

bool grpc_is_drained(const grpc_server *s) {
    return !s || admission_is_empty(s->admission);
}

static bool is_drained(void *server) {
    return grpc_is_drained(server);
}

void grpc_close(grpc_server *s) {
    if (!s) return;
    grpc_stop_accepting(s);
    io_threads_each(abort_site, s);
    loop_run_until(is_drained, s, LAST_WORDS);
    io_threads_each(cut_site, s);
    loop_run_until(is_drained, s, FOREVER);
    io_threads_each(close_site, s);
    admission_close(s->admission);
}

void grpc_free(grpc_server *s) {
    if (s) health_watch_close(s->service.health);
    free(s);
}
