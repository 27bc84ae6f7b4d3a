/* Slow work on files that no request is waiting for. It borrows the thread pool, but never more of
 * it than the threads that were added for the purpose. */
#pragma once

#include <uv.h>

#include "base/list.h"

enum { BACKGROUND_THREADS = 2 };

typedef struct background_work background_work;
typedef void background_step(background_work *c);

struct background_work {
    background_step *work, *done;
    list link;
    uv_work_t request;
};

/* `done` is called on the loop thread, later and exactly once. */
void background_start(background_work *c, background_step *work, background_step *done);

/* For exiting: skips the work of those that wait, and runs the loop until all are done. */
void background_finish(void);
/* For any thread: whether long work should give up. */
bool background_is_stopping(void);
