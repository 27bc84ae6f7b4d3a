/* Checks of the names that a catalogue, a hub or a model gives, before they reach a path or URL. */
#pragma once

#include "base/file.h"

enum { LONGEST_NAME = 200 };

/* Letters, digits, '_', '-' and '.', starting with neither of the last two. */
bool name_is_plain(bytes name);
/* Also one that a scan of the repository takes for a model, and not for a version. */
bool name_suits_model(const char *name);
/* Whether it ends in .onnx or .ort. */
bool path_is_model(const char *path);
