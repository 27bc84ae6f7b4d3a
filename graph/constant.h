/* The tensors that a graph stores, and their values. What is returned lies in the graph. */
#pragma once

#include "graph/schema.h"

/* An initializer, or what a Constant node gives; else NULL. It searches the whole graph. */
const onnx_tensor *constant_find(const onnx_graph *g, const char *name);
/* 0 unless it is one number of FP32 or FP16. */
float constant_number(const onnx_tensor *t);
/* The values of a tensor of INT64. For another, or for NULL, it yields NULL and leaves `*count`. */
const int64_t *constant_integers(const onnx_tensor *t, size_t *count);
