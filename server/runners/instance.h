/* The front's handle on one session and its worker. Once attached to a runner, it is loaded there,
 * and loaded again after every restart. It does one thing at a time. */
#pragma once

#include "base/list.h"
#include "base/signature.h"
#include "server/runners/channel.h"
#include "server/runners/outcome.h"

typedef struct runner runner;
typedef struct instance instance;

typedef enum instance_state {
    INSTANCE_UNLOADED,
    INSTANCE_LOADING,
    INSTANCE_IDLE,
    INSTANCE_RUNNING,
    INSTANCE_TUNING,
} instance_state;

typedef enum blame {
    BLAME_NOT,     /* another instance is known to be the cause */
    BLAME_MAYBE,   /* nobody is */
    BLAME_CRASHED, /* its own thread took the fatal signal */
    BLAME_STUCK,   /* it ignored a cancel, so the runner was killed */
} blame;

typedef struct instance_events {
    /* The receiver takes over `s`. */
    void (*loaded)(instance *i, signature *s, node_count nodes);
    void (*load_failed)(instance *i, const error *err);
    /* One of the two is NULL. The receiver retains `o` if it keeps it. */
    void (*finished)(instance *i, outcome *o, const error *err);
    /* `path` is PATH_COUNT if it had nothing to tune. */
    void (*tuned)(instance *i, run_path path, const char *why);
    /* These two may come while it loads, runs or tunes. */
    void (*dropped)(instance *i, run_path failed, const char *why);
    void (*renewed)(instance *i);
    /* Its runner died while it was loading, running or tuning. */
    void (*lost)(instance *i, instance_state was, blame verdict, const char *how);
    /* Its runner has failed to start, and may never. */
    void (*stranded)(instance *i, const error *why);
} instance_events;

/* What an instance asks of the runner that it is attached to. */
typedef struct instance_supervisor {
    bool (*is_up)(const runner *r);
    void (*loaded)(runner *r);
    void (*detach)(instance *i);
    void (*faulted)(runner *r, const char *what);
    void (*watch)(runner *r); /* a `kill_at` has been set */
} instance_supervisor;

struct instance {
    const instance_events *events;
    const char *name, *path;
    const pair_list *provider_options;
    const run_path *ceiling; /* the best that it may take */
    bool single_threaded;
    bool own_pool; /* of threads, in place of the shared one */

    /* Read-only outside runners/. */
    runner *runner;
    instance_state state;
    run_path loaded_for; /* the ceiling when its load began */
    run_path proving;    /* what its latest order has put to the test, or PATH_PLAIN */

    /* Private. */
    const instance_supervisor *supervisor;
    list member, pending;
    uint64_t id, runs, kill_at;
    uint64_t patience;   /* for each step of tuning */
    uint64_t busy_until; /* it cannot be hurried before then, and may hold its device */
    process *process;
    channel *channel;
    size_t output_count;
    bool wants_best;
    blame blame;
    buffer request;
};

void instance_init(instance *i, const instance_events *events, const char *name, const char *path,
                   const pair_list *provider_options, const run_path *ceiling);

bool instance_is_idle(const instance *i);

/* Begins a MSG_RUN. The caller adds the inputs to the buffer, and then calls instance_run(). */
buffer *instance_prepare(instance *i, const size_t *outputs, size_t output_count, bool wants_best);
void instance_run(instance *i);
/* Interrupts the run, and has the runner killed if the run goes on for `grace` more. */
void instance_cancel(instance *i, uint64_t grace);

typedef struct tuning_order {
    int64_t rows, length; /* of made-up inputs; both 0 for what the runner has asked for */
    bool must_be_faster;  /* or a graph is not kept */
    uint64_t patience;    /* its runner is killed if a step takes longer */
} tuning_order;

void instance_tune(instance *i, const tuning_order *order);

/* For its supervisor. The first gives false if it must wait for a descriptor, and be called again.
 */
bool instance_load(instance *i, process *p);
void instance_unload(instance *i);
