/* The start of every command that runs models. */
#pragma once

#include "server/models/fleet.h"

/* Runs the loop until each model has loaded or failed, or a signal has come. Fails if none can
 * ever be ready. */
bool await_loading(fleet *f, error *err);
