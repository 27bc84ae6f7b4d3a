/* What a runner is told as it starts. */
#pragma once

#include "base/hardware.h"
#include "base/log.h"
#include "base/pairs.h"

typedef enum mission {
    MISSION_SERVE,
    MISSION_GLANCE, /* list the provider's devices, but stop at the first problem */
    MISSION_SURVEY, /* report everything */
} mission;

typedef struct brief {
    mission mission;
    provider_id provider;
    uint64_t ordinal;

    log_level log_level;
    log_format log_format;
    uint64_t threads, max_output;
    uint64_t memory_limit, pinned_memory; /* 0 if they were not asked for */
    const char *runtime, *plugin_path;
    pair_list provider_options;
} brief;

/* Among a model's provider options: its runs stay on their worker, and out of the shared pool. */
#define SINGLE_THREADED "session.single_threaded"
/* Likewise: it has a pool of threads of its own. */
#define OWN_POOL "session.own_pool"

void brief_put(buffer *b, const brief *in);
/* The texts point into the message. The caller frees the options. */
bool brief_get(message *m, brief *out, error *err);
