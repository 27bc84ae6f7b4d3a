/* What all of a runner's workers share. It is constant while any of them lives. */
#pragma once

#include "engine/op_libraries.h"
#include "ipc/shared_arena.h"
#include "providers/backend.h"

typedef struct engine {
    runner_config config;
    backend backend;
    op_libraries op_libraries;
    shared_arena *inputs;  /* the front's */
    shared_arena *outputs; /* ours */
} engine;
