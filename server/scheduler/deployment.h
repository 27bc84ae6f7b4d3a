/* A model at work: its instances, the devices that they are on, and its queue. Each group of fields
 * has one writer, which is named above it. */
#pragma once

#include "server/scheduler/queue.h"
#include "server/scheduler/stats.h"

typedef struct deployment deployment;

typedef enum model_state {
    MODEL_PREPARING,
    MODEL_LOADING,
    MODEL_WARMING,
    MODEL_READY,
    MODEL_FAILED
} model_state;

/* A model's presence on one device. */
typedef struct site {
    device *device;
    runner *apart;    /* the model's own runner there, if it has earned one */
    size_t instances; /* not counting spares; 0 if it is not there */
    node_count placement;
    struct {
        run_path path;    /* the best that a shape has been proved for */
        run_path ceiling; /* the best that may be tried */
        char why_ceiling[512], shortfall[512];
        unsigned strikes; /* runners that died while a path was on trial */
    } tuning;
} site;

/* An instance, and the batch that it is running. */
typedef struct replica {
    instance instance;
    deployment *deployment;
    site *site;
    list link; /* among its model's replicas, or its retired ones */
    bool spare, retired;

    list jobs;
    size_t job_count;
    int64_t filler; /* rows that make the batch up to a tuned size */
    list running;   /* among all runs, oldest first */
    uint64_t started_at;
    bool overrunning;

    struct {
        run_path path;     /* the best that its session has for any shape */
        int64_t next_rows; /* the batch size to tune next, or 0 */
        bool asked;        /* its runner has something to tune */
    } tuning;
    struct {
        int64_t rows;     /* of its latest batch */
        unsigned smaller; /* batches in a row that could have had fewer */
    } planned;
} replica;

typedef struct deployment_events {
    /* Its first instance has loaded. The receiver takes over `s`, and may fail the model. */
    bool (*learn)(deployment *d, const signature *s, error *err);
    void (*state_changed)(deployment *d);
} deployment_events;

struct deployment {
    /* Its owner. */
    scheduler *scheduler;
    const model_info *model;
    const deployment_events *events;
    model_stats *stats;
    size_t holders;   /* requests, at any stage, and sequences */
    size_t sequences; /* among those; they may well be idle */
    bool dismissed;

    /* deployment.c */
    model_state state;
    error failure;

    queue queue;

    /* replicas.c */
    site *sites; /* one for each device */
    size_t site_count;
    list replicas, retired;
    bool spare_failed;

    /* batching.c */
    struct batching {
        bool on;
        bool rows_independent; /* so a batch may be filled up, and a large job cut into parts */
        const char *reason;
    } batching;

    /* run.c */
    struct {
        size_t count;
        bool exclusive;     /* a suspect is running, and nothing may run beside it */
        uint64_t longest;   /* that succeeded, or 0 */
        int64_t brief_rows; /* the most that a run takes without holding others up, or 0 */
        double growth;      /* bytes of output for each of input, in the latest */
    } runs;

    /* recovery.c */
    struct {
        unsigned load_strikes; /* runners that died while loading it */
        unsigned crashes;      /* since a run last succeeded */
    } recovery;

    /* tuning.c */
    struct {
        uint64_t started_at; /* 0 until the trial runs have ended */
        int64_t most_rows;
    } tuning;

    /* per_core_instances.c */
    struct {
        bool active;
        bool too_slow; /* a request has been, so it gets none */
        uint64_t backlog, needed_at;
    } per_core;
};

/* The owner's fields must be set, and the rest zero. */
void deployment_init(deployment *d);
/* `failure` is NULL for any state but MODEL_FAILED. */
void deployment_enter(deployment *d, model_state state, const error *failure);

/* Whether it takes requests, and if not, why. */
bool deployment_check_open(const deployment *d, error *err);
/* The same for probes, which should also hear that its only device is being replaced. */
bool deployment_check_ready(const deployment *d, error *err);

/* Ends every waiting job with the reason that it cannot run. */
void deployment_fail_waiting(deployment *d);
/* Has jobs that were running run again, if they still can. */
void deployment_retry(deployment *d, list *jobs);

/* Its devices all have one provider. NULL if it has no replica. */
static inline device *deployment_device(const deployment *d) {
    const replica *r = LIST_FIRST(&d->replicas, replica, link);
    return r ? r->site->device : NULL;
}
