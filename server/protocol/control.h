/* Triton's repository extension: loading and unloading the model that a request names. Each
 * function with a `next` is a step of the request. For the loop. */
#pragma once

#include "server/inference/request.h"
#include "server/protocol/parameter.h"

/* What the parameters ask for. Zeroed, nothing. */
typedef struct control_order {
    parameter unloads_steps; /* as it was sent, since only a pipeline looks at it; borrowed */
    bytes config; /* Triton's JSON, to load with in the place of config.pbtxt; borrowed */
} control_order;

/* Ask first: it fails unless --model-control-mode allows such requests. */
bool control_check_mode(const options *o, error *err);
/* Passes over a parameter that it does not know. */
bool control_set_parameter(control_order *order, const parameter *p, error *err);

void control_load(request *r, const control_order *order, request_step *next);
void control_unload(request *r, const control_order *order, request_step *next);
/* Waits until report_index() is up to date. */
void control_await_index(request *r, request_step *next);
