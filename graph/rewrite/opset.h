/* Raises an old model to the first opset that has a scale for each channel, by rewriting the
 * operators whose form or meaning has changed since. */
#pragma once

#include "graph/rewrite/draft.h"

/* ONNX Runtime promises to run none before the first. */
enum { OLDEST_OPSET = 7, PER_CHANNEL_OPSET = 13 };

/* Fails, naming the node, where the meaning cannot be kept. */
onnx_model *opset_raise(workspace *work, const onnx_model *model, error *err);
