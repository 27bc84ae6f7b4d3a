/* Checks the tensors that sequence_batching names against the graph, and hides them from clients.
 */
#pragma once

#include "config/triton_config.h"

/* For a config that leaves max_batch_size to the graph: whether that has a batch before its state.
 */
bool sequence_graph_has_batch(const sequence_settings *s, const signature *graph);

/* Fills in their places in the graph. `wire` must have been shaped by the rest of the config. */
bool sequence_ports_bind(triton_config *t, size_t most_bytes, signature *wire, error *err);

/* Whether the server fills that input, and whether it keeps that output to itself. */
bool sequence_fills_input(const sequence_settings *s, size_t index);
bool sequence_keeps_output(const triton_config *t, size_t index);

/* Whether clients see the same inputs and outputs in two that have been bound. */
bool sequence_ports_look_alike(const signature *a, const signature *b);
