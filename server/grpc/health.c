#include "server/grpc/health.h"

#include <stdlib.h>

#include "health.pb-c.h"
#include "server/event/loop.h"

/* Readiness depends on too much for each change to be reported to us. */
#define LOOK_EVERY (100 * MILLISECOND)

#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name
typedef Grpc__Health__V1__HealthCheckResponse__ServingStatus serving_status;

struct health_watch {
    const grpc_service *service;
    list watchers;
    uv_timer_t *timer;
    bool is_stopped;
};

typedef struct watcher_call {
    grpc_feed feed;
    list link;
    serving_status told;
} watcher_call;

static const error closing = {ERR_UNAVAILABLE, "the server is shutting down"};

static bool is_ready(const grpc_service *s) {
    return !*s->is_draining && registry_check_ready(s->registry, &(error){0});
}

void rpc_live(grpc_request *r) {
    grpc_reply_text(r, "{\"live\":true}");
}

void rpc_ready(grpc_request *r) {
    grpc_reply_text(r, is_ready(r->service) ? "{\"ready\":true}" : "{}");
}

static serving_status own_status(const grpc_service *s) {
    return is_ready(s) ? STATUS(SERVING) : STATUS(NOT_SERVING);
}

static serving_status asked_status(const grpc_request *r) {
    const Grpc__Health__V1__HealthCheckRequest *asked = r->asked.message;
    bytes name = unpacked_text(asked->service);
    return name.size == 0 || bytes_are(name, INFERENCE_SERVICE) ? own_status(r->service)
                                                                : STATUS(SERVICE_UNKNOWN);
}

static void put_status(buffer *out, serving_status status) {
    wire_open_message(out);
    wire_put_tag(out, 1, WIRE_VARINT);
    wire_put_varint(out, status);
    wire_close_message(out, out->size);
}

void rpc_health_check(grpc_request *r) {
    serving_status status = asked_status(r);
    if (status == STATUS(SERVICE_UNKNOWN)) {
        grpc_fail(r, &(error){ERR_NOT_FOUND, "the service must be empty, or " INFERENCE_SERVICE});
        return;
    }
    put_status(&r->reply.body, status);
    grpc_reply(r);
}

static void tell_changes(health_watch *w) {
    serving_status status = own_status(w->service);
    buffer packed = {0};
    put_status(&packed, status);
    LIST_EACH (&w->watchers, watcher_call, link, c) {
        if (c->told == status || c->told == STATUS(SERVICE_UNKNOWN)) continue;
        c->told = status;
        grpc_feed_send(&c->feed, buffer_view(&packed));
    }
    buffer_free(&packed);
}

static void look(uv_timer_t *timer) {
    health_watch *w = timer->data;
    tell_changes(w);
    if (!list_empty(&w->watchers)) timer_once(timer, look, LOOK_EVERY);
}

static void forget(grpc_feed *f) {
    watcher_call *c = CONTAINER_OF(f, watcher_call, feed);
    list_remove(&c->link);
    free(c);
}

void rpc_health_watch(grpc_request *r) {
    health_watch *w = r->service->health;
    if (w->is_stopped) {
        grpc_fail(r, &closing);
        return;
    }
    watcher_call *c = xmalloc(sizeof *c);
    *c = (watcher_call){.feed.ended = forget, .told = asked_status(r)};
    list_append(&w->watchers, &c->link);
    timer_ensure(w->timer, look, LOOK_EVERY);
    grpc_feed_open(&c->feed, r);
    put_status(&r->reply.body, c->told);
    grpc_reply(r);
}

health_watch *health_watch_open(const grpc_service *s) {
    health_watch *w = xmalloc(sizeof *w);
    *w = (health_watch){.service = s, .timer = loop_new_timer(w)};
    list_init(&w->watchers);
    return w;
}

void health_watch_stop(health_watch *w) {
    w->is_stopped = true;
    if (!list_empty(&w->watchers)) tell_changes(w);
    LIST_EACH (&w->watchers, watcher_call, link, c)
        grpc_feed_end(&c->feed, &closing);
}

void health_watch_close(health_watch *w) {
    loop_free_handle(w->timer);
    free(w);
}
