/* The way in to the scheduler. Models take turns; an idle instance takes everything that can share
 * a run, so batches form without a timer. */
#pragma once

#include "server/scheduler/run.h"

/* Fails if the model is not open, or if the job has no place yet and the queue is full. Otherwise
 * the job is done later, exactly once. */
bool dispatch_submit(deployment *d, job *j, error *err);
/* A job that waits, or only holds a place, is done at once. A running one is done when its run
 * ends: it is interrupted as soon as nobody needs it, and its runner is killed if it ignores that.
 */
void dispatch_cancel(job *j, cancel_cause why);

/* Starts every run that can start. */
void dispatch_now(scheduler *s);
