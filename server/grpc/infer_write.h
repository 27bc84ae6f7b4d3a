/* Writes a ModelInferResponse, with gRPC's prefix. Its tensors are raw, and large ones are sent
 * from where they lie. For any thread. */
#pragma once

#include "server/http/reply.h"
#include "server/protocol/inference.h"

/* The reply takes at most so many bytes beside what it borrows. The cost is for request_do(). */
size_t infer_response_most_bytes(const inference *i);
size_t infer_response_cost(const inference *i);
/* With `for_stream`, it is wrapped in a ModelStreamInferResponse. */
bool infer_response_write(const inference *i, bool for_stream, reply *out, error *err);

/* The ModelStreamInferResponse for a request that has failed. */
void infer_failure_write(bytes id, const error *failure, reply *out);
