/* Finds the model that a request names, and holds it, so that an update cannot take it away. */
#pragma once

#include "server/inference/request.h"

/* Leaves `model` NULL for one that is being loaded on demand. Fails early if its queue is full. */
bool request_find_model(request *r, error *err);
/* For a request that has arrived whole: waits for that load, and takes a place in the queue. */
void request_await_model(request *r, request_step *next);
