/* What a runner is told as it starts. */
#pragma once

#include "base/log.h"
#include "ipc/records.h"

typedef enum runner_role {
    ROLE_SERVE,
    ROLE_QUICK_PROBE, /* list the provider's devices, but stop at the first problem */
    ROLE_FULL_PROBE,  /* report everything */
} runner_role;

typedef struct runner_config {
    runner_role role;
    provider_id provider;
    uint64_t ordinal;

    log_level log_level;
    log_format log_format;
    uint64_t threads, max_output;
    uint64_t kept_memory;                 /* of freed outputs, for reuse */
    uint64_t memory_limit, pinned_memory; /* 0 if they were not asked for */
    const char *runtime, *plugin_path;
    const char *op_libraries; /* with commas between; may be NULL */
    pair_list provider_options;
} runner_config;

/* Among a model's provider options: its runs stay on their worker, and out of the shared pool. */
#define SINGLE_THREADED "session.single_threaded"
/* Likewise: it has a pool of threads of its own. */
#define OWN_POOL "session.own_pool"
/* Likewise: ONNX Runtime traces so many runs, and the last ends only when the trace is whole, in a
 * file whose path begins with the prefix. */
#define PROFILE_RUNS "session.profile_runs"
#define PROFILE_PREFIX "session.profile_prefix"

void runner_config_put(buffer *b, const runner_config *in);
/* The texts point into the message. The caller frees the options. */
bool runner_config_get(message *m, runner_config *out, error *err);
