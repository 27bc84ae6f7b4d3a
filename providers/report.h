/* How a runner that probes a provider, or opens a device, tells the front what it finds. Each
 * finding is sent at once, because the next step may kill the process. */
#pragma once

#include "base/hardware.h"

typedef struct report {
    bool thorough; /* else the first problem is enough */
    bool failed;
} report;

static inline bool report_goes_on(const report *r) {
    return r->thorough || !r->failed;
}

/* Names the next step, as in "loading libcuda.so.1", so that a death can be laid to it. */
void report_step(const char *format, ...) PRINTF_LIKE(1);

void report_ok(const char *topic, const char *format, ...) PRINTF_LIKE(2);
void report_note(const char *topic, const char *format, ...) PRINTF_LIKE(2);
/* Returns false. `looked` and `cure` may be NULL. */
bool report_problem(report *r, finding problem);
void report_hardware(const hardware *h);

/* Opens a library with library_open(), or reports why not. */
void *report_library(report *r, const char *name, const char *folders, const char *cure);
