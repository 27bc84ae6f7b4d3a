/* A request, from its headers to its answer. It outlives its exchange when it is aborted while a
 * pool thread or a runner still uses its memory. */
#pragma once

#include "server/api/infer_message.h"
#include "server/api/route.h"
#include "server/tasks/vision/photo.h"

struct call {
    api *api;
    exchange *exchange; /* NULL once it is answered; no step runs after that */
    const route *route;
    buffer model_name;
    char model_version[24]; /* "" if it names none */
    model *model;           /* NULL unless it needs one, and has found it */
    void (*with_model)(call *);
    uint64_t awaited_scan;
    body body;
    uint64_t received_at;
    task task;
    reply reply;

    /* What the body asks for, on a route that runs a model. */
    inference inference;
    struct {
        buffer content_type;
        pair_list fields;
        photo_order order;
    } photo;
};

static inline call *call_of(task *t) {
    return CONTAINER_OF(t, call, task);
}

void call_begin(api *a, exchange *x);

/* Both go by `model_name`. The first leaves `model` NULL for one that is being loaded on demand;
 * the second waits for that, or ends the call. */
bool call_find_model(call *c, error *err);
void call_await_model(call *c, void (*next)(call *));

/* Each ends the call: with `reply`, with `reply` as JSON, or with an error. */
void call_reply(call *c);
void call_reply_json(call *c);
void call_fail(call *c, const error *err);
