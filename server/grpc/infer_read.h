/* Reads a ModelInferRequest. Its top level is walked by hand, so that raw tensors stay where they
 * are, and protobuf-c unpacks each part of it. For the thread that is doing the request's work. */
#pragma once

#include "server/grpc/message.h"
#include "server/protocol/inference.h"

/* What is needed before the model is known. It points into the message. */
typedef struct envelope {
    bytes model_name, model_version, id;
    size_t raw_count, raw_bytes;
} envelope;

/* It is quick, whatever the message. */
bool envelope_read(const rpc_message *m, envelope *out, error *err);

/* For request_do(). */
size_t infer_request_cost(const rpc_message *m, const envelope *e);
/* Fills the job, whose inputs may point into a message that is in the arena. */
bool infer_request_read(request *r, const rpc_message *m, const envelope *e, inference *i,
                        error *err);
