/* Reads config.pbtxt's ensemble_scheduling, and checks all that needs no look at the steps' models.
 */
#pragma once

#include "config/fields.h"
#include "config/pipeline_settings.h"
#include "config/triton_config.h"

/* `t` already has the ensemble's inputs and outputs. */
void ensemble_read(fields *f, json_t *root, const triton_config *t, pipeline_settings *out);
