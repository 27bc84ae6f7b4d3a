/* Keeps the requests that are open at one step of an ensemble to max_inflight_requests. The rest
 * wait here, oldest first, and leave the model's queue to its other callers. On the loop. */
#pragma once

#include "server/inference/request.h"

typedef struct step_gate {
    size_t limit, open, waiting;
    list line;
    bool is_admitting;
} step_gate;

/* One request's. With no `gate`, it has not come to one, or has left. */
typedef struct gate_pass {
    step_gate *gate;
    list link; /* empty once it is through */
    request *request;
    request_step *next;
} gate_pass;

/* `limit` is 0 for none. */
void step_gate_init(step_gate *g, size_t limit);
/* A step of `r`. Fails it if as many wait as its model's queue would hold. */
void step_gate_enter(step_gate *g, gate_pass *pass, request *r, request_step *next);
/* When its model has run it, or it is freed, however far it came. Accepts being called again. */
void step_gate_leave(gate_pass *pass);
