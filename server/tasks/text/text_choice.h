/* Chooses the model for a request of text that names none. On the loop. */
#pragma once

#include "server/models/registry.h"

/* The name of --default-model, or of the only model for the task; TEXT_AUTO is any. */
const char *text_choose_model(const registry *reg, text_task task, error *err);
