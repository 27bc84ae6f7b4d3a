/* What the RPCs do. Each starts with a whole message, and must end its request. */
#pragma once

#include "server/grpc/call.h"

/* infer.c */
void rpc_infer(grpc_request *r);

/* models.c */
void rpc_model_ready(grpc_request *r);
void rpc_server_metadata(grpc_request *r);
void rpc_model_metadata(grpc_request *r);
void rpc_model_config(grpc_request *r);
void rpc_statistics(grpc_request *r);

/* repository.c */
void rpc_index(grpc_request *r);
void rpc_load(grpc_request *r);
void rpc_unload(grpc_request *r);

/* shared_memory.c */
void rpc_region_status(grpc_request *r);
void rpc_region_register(grpc_request *r);
void rpc_region_unregister(grpc_request *r);
void rpc_cuda_status(grpc_request *r);
void rpc_cuda_register(grpc_request *r);
void rpc_cuda_unregister(grpc_request *r);
