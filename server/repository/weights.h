/* The files of external weights that an ONNX model names. */
#pragma once

#include "base/pairs.h"

/* Adds each name, which is relative to the model and not to be trusted, as a key of `out`. */
void weights_find(bytes model, pair_list *out);
bool weights_find_in_file(const char *path, pair_list *out, error *err);
