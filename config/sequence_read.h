/* Reads config.pbtxt's sequence_batching, if it has one. */
#pragma once

#include "config/fields.h"
#include "config/model_settings.h"

/* After the rest of what the config says of batching. */
void sequence_read(fields *f, json_t *root, model_settings *s);
