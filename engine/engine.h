/* What all of a runner's workers share. It is constant while any of them lives. */
#pragma once

#include "base/arena.h"
#include "providers/backend.h"

typedef struct engine {
    brief brief;
    backend backend;
    arena *inputs;  /* the front's */
    arena *outputs; /* ours */
} engine;
