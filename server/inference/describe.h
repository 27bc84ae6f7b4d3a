/* A model in JSON, as the protocol's metadata and config have it. It must have loaded. */
#pragma once

#include "server/models/registry.h"

/* Both write the members of an object, without its braces. */
void describe_metadata(buffer *out, const registry *reg, const model *m);
void describe_config(buffer *out, const model *m);
