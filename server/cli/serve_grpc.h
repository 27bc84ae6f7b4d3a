/* Opens the gRPC port beside REST's, with which it shares the request core, keys and limits. */
#pragma once

#include "server/api/api.h"
#include "server/grpc/server.h"

/* Leaves `*out` NULL if there is to be none. */
bool serve_grpc(api *a, grpc_server **out, error *err);
