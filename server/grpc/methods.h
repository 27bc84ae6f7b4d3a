/* Every RPC. The last row is zeroed. */
#pragma once

#include "server/grpc/method.h"

extern const grpc_method grpc_methods[];
