/* Reads config.pbtxt into a model's settings. */
#pragma once

#include "config/model_settings.h"

/* A missing file is ERR_NOT_FOUND. */
bool triton_read(const char *path, const options *server, model_settings *out, error *err);
/* The same for a config that came with a request to load the model. */
bool triton_read_json(const char *text, const options *server, model_settings *out, error *err);
