/* A gRPC call on the main thread. Each of its messages becomes a request of the core's. They run
 * side by side, but are started, and answered, in the order in which they came. */
#pragma once

#include "server/access/credentials.h"
#include "server/grpc/infer_read.h"
#include "server/grpc/relay.h"
#include "server/grpc/unpack.h"

/* What all calls share. */
typedef struct grpc_service {
    request_core *core;
    registry *registry;
    const credentials *credentials;
    const bool *is_draining;
    struct health_watch *health;
} grpc_service;

typedef struct grpc_call grpc_call;

typedef struct grpc_request {
    request request;
    grpc_service *service;
    const grpc_method *method;

    /* If it runs a model: the message, for the handler to charge and to free. */
    rpc_message *message;
    envelope envelope;
    /* Or else a message of the type that its method takes. */
    unpacked asked;

    reply reply; /* a message, with its prefix */

    /* Private. */
    struct turn *turn; /* NULL once it is answered */
    bool is_prepared;
    buffer id;
    body_encoding encoding;
    rpc_status refusal;
} grpc_request;

static inline grpc_request *grpc_request_of(request *r) {
    return CONTAINER_OF(r, grpc_request, request);
}

/* Their `service` is a grpc_service. */
extern const call_events grpc_call_events;

/* For request_await_model() and its like. */
bool grpc_name_model(grpc_request *r, bytes name, bytes version, error *err);

/* Each ends the request. One that runs a model must have waited for room for its reply. */
void grpc_reply(grpc_request *r);
/* With a message of the type that its method gives. Frees `json`. */
void grpc_reply_json(grpc_request *r, buffer *json);
void grpc_reply_text(grpc_request *r, const char *json);
void grpc_fail(grpc_request *r, const error *err);
/* With another status than the error's kind has. */
void grpc_fail_as(grpc_request *r, rpc_status status, const error *err);

/* For a method that goes on giving messages after its request. */
typedef struct grpc_feed {
    /* The call is over, by whatever cause. */
    void (*ended)(struct grpc_feed *f);
    grpc_call *call;
} grpc_feed;

/* Before the request is answered, which then does not end the call. */
void grpc_feed_open(grpc_feed *f, grpc_request *r);
/* Copies a message, with its prefix. */
void grpc_feed_send(grpc_feed *f, bytes packed);
void grpc_feed_end(grpc_feed *f, const error *why);
