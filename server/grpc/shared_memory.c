/* The RPCs of Triton's shared memory extensions. */
#include "inference.pb-c.h"
#include "server/grpc/handlers.h"
#include "server/inference/regions.h"
#include "server/protocol/cuda_regions.h"

/* Or else it has ended the request. */
static bool is_allowed(grpc_request *r) {
    error err;
    if (regions_check_allowed(&r->request, &err)) return true;
    grpc_fail_as(r, RPC_UNIMPLEMENTED, &err);
    return false;
}

void rpc_region_status(grpc_request *r) {
    const Inference__SystemSharedMemoryStatusRequest *asked = r->asked.message;
    if (!is_allowed(r)) return;
    buffer json = {0};
    error err;
    buffer_puts(&json, "{\"regions\":");
    if (regions_describe(&r->request, unpacked_text(asked->name), &json, &err)) {
        buffer_putc(&json, '}');
        grpc_reply_json(r, &json);
    } else {
        buffer_free(&json);
        grpc_fail(r, &err);
    }
}

void rpc_region_register(grpc_request *r) {
    const Inference__SystemSharedMemoryRegisterRequest *asked = r->asked.message;
    if (!is_allowed(r)) return;
    region_order order = {unpacked_text(asked->name), unpacked_text(asked->key), asked->offset,
                          asked->byte_size};
    error err;
    if (regions_register(&r->request, &order, &err))
        grpc_reply_text(r, "{}");
    else if (regions_name_is_taken(&r->request, order.name))
        grpc_fail_as(r, RPC_ALREADY_EXISTS, &err);
    else
        grpc_fail(r, &err);
}

static void after_unregistering(request *r) {
    grpc_reply_text(grpc_request_of(r), "{}");
}

void rpc_region_unregister(grpc_request *r) {
    const Inference__SystemSharedMemoryUnregisterRequest *asked = r->asked.message;
    if (is_allowed(r))
        regions_unregister(&r->request, unpacked_text(asked->name), after_unregistering);
}

void rpc_cuda_status(grpc_request *r) {
    const Inference__CudaSharedMemoryStatusRequest *asked = r->asked.message;
    error err;
    if (cuda_regions_find(unpacked_text(asked->name), &err))
        grpc_reply_text(r, "{}");
    else
        grpc_fail(r, &err);
}

void rpc_cuda_register(grpc_request *r) {
    grpc_fail_as(r, RPC_UNIMPLEMENTED, &cuda_regions_refusal);
}

void rpc_cuda_unregister(grpc_request *r) {
    grpc_reply_text(r, "{}");
}
