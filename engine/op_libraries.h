/* The libraries of custom operators that --op-library names, which are the only code that a model
 * can add. For the runner's main thread. */
#pragma once

#include "providers/runtime.h"

typedef struct op_libraries {
    char **paths; /* absolute, and each of another file */
    size_t count;
    OrtSessionOptions *keeper; /* or a library would be unloaded with its last session */
} op_libraries;

/* Loads `files`, which have commas between. Close `out` whether this succeeds or not. */
bool op_libraries_open(const char *files, op_libraries *out, error *err);
void op_libraries_close(op_libraries *all);

bool op_libraries_register(const op_libraries *all, OrtSessionOptions *options, error *err);
