/* ModelInfer, and each message of ModelStreamInfer: gRPC's part in the steps of
 * server/protocol/infer.c. */
#include "server/protocol/infer.h"

#include "server/grpc/handlers.h"
#include "server/grpc/infer_write.h"
#include "server/inference/resolve.h"

static void drop_message(request *r) {
    grpc_request *g = grpc_request_of(r);
    message_free(g->message);
    g->message = NULL;
}

static bool read_request(request *r, error *err) {
    grpc_request *g = grpc_request_of(r);
    if (!infer_request_read(r, g->message, &g->envelope, inference_of(r), err)) return false;
    if (message_is_in_arena(g->message)) return true;
    request_refund(r, message_content(g->message).size);
    drop_message(r);
    return true;
}

static bool write_response(request *r, error *err) {
    grpc_request *g = grpc_request_of(r);
    return infer_response_write(inference_of(r), method_is(g->method, METHOD_TAKES_STREAM),
                                &g->reply, err);
}

static void send_response(request *r) {
    grpc_request *g = grpc_request_of(r);
    if (g->reply.loans.size == 0) job_free_outputs(r->job);
    grpc_reply(g);
}

static void with_model(request *r) {
    static const infer_transport grpc = {
        read_request,        drop_message,   infer_response_most_bytes,
        infer_response_cost, write_response, send_response};
    grpc_request *g = grpc_request_of(r);
    error err;
    if (message_charge_to(g->message, r, &err))
        infer_start(r, &grpc, infer_request_cost(g->message, &g->envelope));
    else
        request_fail(r, &err);
}

void rpc_infer(grpc_request *r) {
    error err;
    if (grpc_name_model(r, r->envelope.model_name, r->envelope.model_version, &err))
        request_await_model(&r->request, with_model);
    else
        grpc_fail(r, &err);
}
