/* One life of an inferd-runner: the child, its control socket and its arena of outputs. The arena
 * outlives the child for as long as a reply still reads from it. */
#pragma once

#include "ipc/runner_config.h"

typedef struct process process;

typedef struct process_plan {
    runner_config config;
    shared_arena *inputs;
} process_plan;

typedef struct process_end {
    int status, signal;
    char how[96];     /* "SIGFPE (Floating point exception)" or "exit status 1" */
    const char *step; /* the last that it named */
    error refusal;    /* why it could not start, if it said; else of kind ERR_NONE */
} process_end;

typedef struct process_events {
    /* From the control socket. Returns whether it made sense. */
    bool (*message)(void *owner, message *m);
    /* The last event. The owner must not use the process after it. */
    void (*ended)(void *owner, const process_end *end);
} process_events;

process *process_spawn(const process_plan *plan, const process_events *events, void *owner,
                       error *err);
int process_id(const process *p);
/* What it last said it was doing as it started, such as "loading ONNX Runtime". */
const char *process_step(const process *p);

/* Sends on the control socket, and kills a runner that does not take it. */
void process_send(process *p, buffer *b, int fd);
/* Asks it to tear down in order and exit. */
void process_stop(process *p);
/* For a runner that closed a socket or sent nonsense. Does nothing to one that is stopping. */
void process_distrust(process *p);
void process_kill(process *p);
/* For a hasty exit. */
void process_kill_all(void);

/* Outputs. Hold each one that a reply names, and let go of it to have the runner reuse its place.
 */
const shared_arena *process_outputs(const process *p);
void process_hold_output(process *p, const tensor *t);
void process_release_output(process *p, const tensor *t);
/* Moves the pending releases into a MSG_RUN, which saves them a message of their own. */
void process_put_releases(process *p, buffer *b);
/* In all processes, living or dead. */
size_t process_output_bytes(void);

/* A page that several processes share counts in each. */
uint64_t resident_bytes_of_front(void);
uint64_t resident_bytes_of_runners(void);
