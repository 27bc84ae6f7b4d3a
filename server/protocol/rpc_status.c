#include "server/protocol/rpc_status.h"

rpc_status rpc_status_of(error_kind kind) {
    switch (kind) {
        case ERR_NONE: return RPC_OK;
        case ERR_INVALID: return RPC_INVALID_ARGUMENT;
        case ERR_NOT_FOUND: return RPC_NOT_FOUND;
        case ERR_WRONG_METHOD:
        case ERR_UNSUPPORTED: return RPC_UNIMPLEMENTED;
        case ERR_TOO_LARGE: return RPC_RESOURCE_EXHAUSTED;
        case ERR_UNAVAILABLE: return RPC_UNAVAILABLE;
        case ERR_DEADLINE:
        case ERR_TOO_SLOW: return RPC_DEADLINE_EXCEEDED;
        case ERR_CANCELLED: return RPC_CANCELLED;
        case ERR_UNAUTHORIZED: return RPC_UNAUTHENTICATED;
        case ERR_FORBIDDEN: return RPC_PERMISSION_DENIED;
        default: return RPC_INTERNAL;
    }
}

const char *rpc_status_name(rpc_status status) {
    static const char *const names[RPC_STATUS_LIMIT] = {
        [RPC_OK] = "OK",
        [RPC_CANCELLED] = "CANCELLED",
        [RPC_INVALID_ARGUMENT] = "INVALID_ARGUMENT",
        [RPC_DEADLINE_EXCEEDED] = "DEADLINE_EXCEEDED",
        [RPC_NOT_FOUND] = "NOT_FOUND",
        [RPC_ALREADY_EXISTS] = "ALREADY_EXISTS",
        [RPC_PERMISSION_DENIED] = "PERMISSION_DENIED",
        [RPC_RESOURCE_EXHAUSTED] = "RESOURCE_EXHAUSTED",
        [RPC_UNIMPLEMENTED] = "UNIMPLEMENTED",
        [RPC_INTERNAL] = "INTERNAL",
        [RPC_UNAVAILABLE] = "UNAVAILABLE",
        [RPC_UNAUTHENTICATED] = "UNAUTHENTICATED",
    };
    return names[status];
}
