/* The steps of an inference request, from a whole message to a written reply. The transport reads
 * the one and writes the other. For the loop, but for the transport's `read` and `write`. */
#pragma once

#include "server/inference/request.h"
#include "server/protocol/inference.h"

typedef struct infer_transport {
    /* Fills inference_of(r), through inference.h and input.h. */
    request_work *read;
    /* The job has run, so what was lent to its inputs can go. */
    request_step *drop_message;
    /* What `write` allocates at most, and its cost for request_do(). */
    size_t (*most_bytes)(const inference *i);
    size_t (*writing_cost)(const inference *i);
    request_work *write;
    /* Must end the request. */
    request_step *send;
} infer_transport;

/* For a request that has its model, and a place in the queue. The cost is for request_do(). */
void infer_start(request *r, const infer_transport *transport, size_t reading_cost);
inference *inference_of(const request *r);
