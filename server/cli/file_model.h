/* Finds and loads the one model that a command takes files through, and runs the batch on it. */
#pragma once

#include "server/cli/file_batch.h"

/* The catalogue's model for those who name none, or NULL if the task has none. */
const char *file_model_default(image_task task);

/* `flags` are the options that have an effect. Fails only if the model cannot be used. */
bool file_model_run(const options *o, const pair_list *flags, file_batch *batch, error *err);
