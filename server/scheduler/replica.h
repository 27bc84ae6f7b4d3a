/* A model's instances, and the devices that they are on. */
#pragma once

#include "server/runners/device.h"

typedef struct model model;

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
    model *model;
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

/* Puts the model's usual number of instances on a device, and starts to load them. */
void replicas_place(model *m, device *d);
/* Adds one for as long as the others are stuck, unless there are enough spares already. */
void replicas_add_spare(model *m);
void replicas_add_per_core(model *m, size_t count);
/* Gives the model a runner of its own there. Its replicas there must not be running. */
void replicas_move_apart(model *m, site *where);

/* A retired replica takes no more work, and is unloaded once its run has ended. */
void replica_retire(replica *r);
void replicas_retire_all(model *m);
/* Frees what is retired or no longer needed. Never call it from an instance's event. */
void replicas_clean_up(model *m);

/* For shutting down: first this, and then, once the runners are gone, the other. */
void replicas_stop_runners(model *m);
void replicas_free(model *m);
