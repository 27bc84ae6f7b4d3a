/* A place where models run: its shared runner, and its count of runs. */
#pragma once

#include "server/runners/runner.h"

typedef struct device {
    char name[32];
    runner_family family;
    runner *shared; /* holds every model that has not shown itself a danger to the others */
    size_t slots;   /* how many runs keep it busy */
    size_t running;
} device;
