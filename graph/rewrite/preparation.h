/* Reads a model, refuses it if it cannot be rewritten, and brings it into the form that the methods
 * expect. What it computes stays the same. */
#pragma once

#include "base/buffer.h"
#include "graph/rewrite/draft.h"
#include "graph/rewrite/method.h"

/* Adds a line to `notes` for each change that a user could notice. */
onnx_model *prepare_model(workspace *work, const char *path, precision to, buffer *notes,
                          error *err);
