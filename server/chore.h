/* Slow work on files that no request is waiting for. It borrows the thread pool, but never more of
 * it than the threads that were added for the purpose. */
#pragma once

#include <uv.h>

#include "base/list.h"

enum { CHORE_THREADS = 2 };

typedef struct chore chore;
typedef void chore_step(chore *c);

struct chore {
    chore_step *work, *done;
    list link;
    uv_work_t request;
};

/* `done` is called on the loop thread, later and exactly once. */
void chore_start(chore *c, chore_step *work, chore_step *done);

/* For exiting: skips the work of those that wait, and runs the loop until all are done. */
void chores_finish(void);
/* For any thread: whether long work should give up. */
bool chores_are_moot(void);
