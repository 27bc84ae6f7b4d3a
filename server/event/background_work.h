/* Work on files, which a disk may hold up for any time. It borrows the thread pool, but never more
 * of it than the threads that were added for the purpose. */
#pragma once

#include <uv.h>

#include "base/list.h"

enum { BACKGROUND_THREADS = 3 };

typedef struct background_work background_work;
typedef void background_step(background_work *c);

struct background_work {
    background_step *work, *done;
    struct background_queue *queue;
    list link;
    uv_work_t request;
};

/* `done` is called on the loop thread, later and exactly once. */
void background_start(background_work *c, background_step *work, background_step *done);
/* The same on a thread of its own, for what must not wait behind the models' disk. */
void background_start_urgent(background_work *c, background_step *work, background_step *done);

/* For exiting: from now on, work that is not urgent is skipped. */
void background_stop(void);
/* For any thread: whether long work should give up. */
bool background_is_stopping(void);

bool background_is_idle(void);
/* Runs the loop until it is. False if `patience` ran out first. */
bool background_wait(uint64_t patience);
