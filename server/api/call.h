/* A request as HTTP makes it: its route, its body and its reply. The rest is the request core's. */
#pragma once

#include "server/access/credentials.h"
#include "server/api/body.h"
#include "server/api/router.h"
#include "server/http/httpd.h"
#include "server/protocol/rpc_status.h"
#include "server/runners/doctor_run.h"

/* What all calls share. */
typedef struct api {
    const route *routes;
    request_core *core;
    registry *registry;
    credentials credentials;
    bool draining;
    connection_limit connections, metrics_connections;
    _Atomic uint64_t responses[STATUS_LIMIT], grpc_responses[RPC_STATUS_LIMIT];
    doctor_run doctor_run;
} api;

struct call {
    request request;
    api *api;
    exchange *exchange; /* NULL once it is answered; no step runs after that */
    const route *route;
    /* A step that refuses the request as ERR_INVALID may say more, for the route's dialect. */
    refusal_cause cause;
    const char *faulty_field;
    body body;
    reply reply;
};

static inline call *call_of(request *r) {
    return CONTAINER_OF(r, call, request);
}

void call_begin(api *a, exchange *x);
/* Whether it has an API key, or needs none. */
bool call_check_key(const call *c, error *err);

/* Each ends the call: with `reply`, with `reply` as JSON, or with an error. A route that runs a
 * model must have waited for room for its reply. */
void call_reply(call *c);
void call_reply_json(call *c);
void call_fail(call *c, const error *err);
