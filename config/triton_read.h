/* Reads config.pbtxt into a model's settings. */
#pragma once

#include "config/model_settings.h"

/* A missing file is ERR_NOT_FOUND. */
bool triton_read(const char *path, const options *server, model_settings *out, error *err);
