/* The metrics that Triton's dashboards and autoscalers read, under Triton's names. */
#pragma once

#include "server/api/exposition.h"
#include "server/models/registry.h"

void expose_triton_metrics(exposition *e, const registry *reg);
