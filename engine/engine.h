/* What all of a runner's workers share. It is constant while any of them lives. */
#pragma once

#include "base/arena.h"
#include "engine/runtime.h"

typedef struct engine {
    runtime runtime;
    arena *inputs;  /* the front's */
    arena *outputs; /* ours */
    size_t max_output;
} engine;
