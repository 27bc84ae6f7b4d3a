/* The models on a command line, where a name or an hf: reference may stand for a path. */
#pragma once

#include "server/cli/commands.h"

/* Runs the command with a path in place of each. It first pulls what is neither a path that exists
 * nor in the repository, blocking as pull_model() does. Returns the exit status. */
int model_arguments_run(const command *c, const options *o);
