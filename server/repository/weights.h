/* The files of external weights that an ONNX model names. It blocks on the disk. */
#pragma once

#include "base/error.h"
#include "base/pairs.h"

/* Adds each name, which is relative to the model and not to be trusted, as a key of `out`. A file
 * that is no model names none, and is left for the runner to explain. */
bool weights_find_in_file(const char *path, pair_list *out, error *err);
