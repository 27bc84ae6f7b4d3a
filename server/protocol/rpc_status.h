/* gRPC's status codes, which REST's /metrics also names. For any thread. */
#pragma once

#include "base/error.h"

typedef enum rpc_status {
    RPC_OK = 0,
    RPC_CANCELLED = 1,
    RPC_INVALID_ARGUMENT = 3,
    RPC_DEADLINE_EXCEEDED = 4,
    RPC_NOT_FOUND = 5,
    RPC_ALREADY_EXISTS = 6,
    RPC_PERMISSION_DENIED = 7,
    RPC_RESOURCE_EXHAUSTED = 8,
    RPC_UNIMPLEMENTED = 12,
    RPC_INTERNAL = 13,
    RPC_UNAVAILABLE = 14,
    RPC_UNAUTHENTICATED = 16,
    RPC_STATUS_LIMIT = 17,
} rpc_status;

rpc_status rpc_status_of(error_kind kind);
/* NULL for a number that is not listed above. */
const char *rpc_status_name(rpc_status status);
