/* What the server says of itself, in the protocol's JSON, which gRPC turns into its own messages.
 * server/inference/describe.h has a model's metadata and config. For the loop. */
#pragma once

#include "server/models/registry.h"

void report_server(buffer *out, const registry *reg);
/* An empty name stands for every model, and an empty version for every version. */
bool report_statistics(buffer *out, const registry *reg, bytes name, bytes version, error *err);
/* Triton's repository index: an array of every model's state. */
void report_index(buffer *out, const registry *reg, bool only_ready);
