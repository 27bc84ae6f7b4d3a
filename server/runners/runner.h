/* Keeps an inferd-runner alive, with its instances loaded: when one process dies, it tells the
 * instances that were busy, and starts another. */
#pragma once

#include "server/runners/instance.h"

typedef enum death_cause {
    DEATH_CRASH,  /* a fatal signal, or an exit that nobody asked for */
    DEATH_HANG,   /* we killed it, for ignoring a cancel */
    DEATH_KILLED, /* SIGKILL from outside, which is also how running out of memory looks */
    DEATH_FAULT,  /* we killed it, because its device was poisoned */
    DEATH_CAUSE_COUNT,
} death_cause;

/* What all the runners of a device share. It must outlive them. */
typedef struct runner_family {
    process_plan plan;
    const char *device_name;
    char runtime_version[32];
    uint64_t restarts[DEATH_CAUSE_COUNT];
    uint64_t gauges[GAUGE_COUNT];
    size_t living;
    bool faulted;     /* the device was poisoned, and no runner has proved it since */
    bool ended_badly; /* one failed while tearing down */
} runner_family;

void runner_family_init(runner_family *family, const char *device_name, process_plan plan);

runner *runner_create(runner_family *family);
/* Ends the process in order, and frees the runner once that has exited. Instances that are still
 * attached are detached then, and the busy ones are told that they are lost. Accepts NULL. */
void runner_stop(runner *r);

bool runner_is_up(const runner *r);
/* Up, or with no reason to doubt that it soon will be. */
bool runner_is_sound(const runner *r);
/* Why its latest process could not start, or NULL. It keeps trying. */
const error *runner_failure(const runner *r);

void runner_attach(runner *r, instance *i);
/* The worker releases its session and ends. A run in progress is never heard of again, yet may
 * still be reading its inputs: detach only what is not running. */
void runner_detach(instance *i);
/* Loads `i` ahead of its turn, if it is waiting for one. */
void runner_hurry(instance *i);
