#include "server/grpc/methods.h"

#include "health.pb-c.h"
#include "inference.pb-c.h"
#include "server/grpc/handlers.h"
#include "server/grpc/health.h"

#define INFERENCE "/" INFERENCE_SERVICE "/"
#define HEALTH "/grpc.health.v1.Health/"

#define TYPES(name)                                                                                \
    .takes = &inference__##name##_request__descriptor,                                             \
    .gives = &inference__##name##_response__descriptor
#define HEALTH_REQUEST (&grpc__health__v1__health_check_request__descriptor)

const grpc_method grpc_methods[] = {
    {INFERENCE "ModelInfer", rpc_infer, .traits = METHOD_RUNS_MODEL},
    {INFERENCE "ModelStreamInfer", rpc_infer, .traits = METHOD_RUNS_MODEL | METHOD_TAKES_STREAM},
    {INFERENCE "ServerLive", rpc_live, TYPES(server_live), .traits = METHOD_IS_PROBE},
    {INFERENCE "ServerReady", rpc_ready, TYPES(server_ready), .traits = METHOD_IS_PROBE},
    {INFERENCE "ModelReady", rpc_model_ready, TYPES(model_ready)},
    {INFERENCE "ServerMetadata", rpc_server_metadata, TYPES(server_metadata)},
    {INFERENCE "ModelMetadata", rpc_model_metadata, TYPES(model_metadata)},
    {INFERENCE "ModelConfig", rpc_model_config, TYPES(model_config)},
    {INFERENCE "ModelStatistics", rpc_statistics, TYPES(model_statistics)},
    {INFERENCE "RepositoryIndex", rpc_index, TYPES(repository_index)},
    {INFERENCE "RepositoryModelLoad", rpc_load, TYPES(repository_model_load)},
    {INFERENCE "RepositoryModelUnload", rpc_unload, TYPES(repository_model_load)},
    {INFERENCE "SystemSharedMemoryStatus", rpc_region_status, TYPES(system_shared_memory_status)},
    {INFERENCE "SystemSharedMemoryRegister", rpc_region_register,
     TYPES(system_shared_memory_register)},
    {INFERENCE "SystemSharedMemoryUnregister", rpc_region_unregister,
     TYPES(system_shared_memory_unregister)},
    {INFERENCE "CudaSharedMemoryStatus", rpc_cuda_status, TYPES(cuda_shared_memory_status)},
    {INFERENCE "CudaSharedMemoryRegister", rpc_cuda_register, TYPES(cuda_shared_memory_register)},
    {INFERENCE "CudaSharedMemoryUnregister", rpc_cuda_unregister,
     TYPES(cuda_shared_memory_unregister)},
    {HEALTH "Check", rpc_health_check, .takes = HEALTH_REQUEST, .traits = METHOD_IS_PROBE},
    {HEALTH "Watch", rpc_health_watch, .takes = HEALTH_REQUEST, .traits = METHOD_GIVES_STREAM},
    {0},
};
