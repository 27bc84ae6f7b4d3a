/* One model's jobs that have yet to run. They wait here, in the front, where they survive a
 * runner's death. A job may take its place before it has inputs, so that no work is spent on one
 * that would then be refused. */
#pragma once

#include "server/scheduler/job.h"
#include "server/scheduler/overload.h"
#include "server/scheduler/scheduler.h"

/* Only queue.c writes it, but for the dispatcher's moving it along the line. */
typedef struct queue {
    scheduler *scheduler;
    const model_info *model;
    list places;  /* oldest first */
    list waiting; /* ready to run: by priority, and then oldest first */
    size_t place_count, waiting_count;
    list in_line;
    size_t pauses;
    overload overload;
} queue;

void queue_init(queue *q, scheduler *s, const model_info *m);

/* Fails if the queue is full, unless overload has the newest displace the oldest. */
bool queue_check_room(queue *q, error *err);
/* The same, and keeps the room. A job that is displaced is done, with an error. */
bool queue_take_place(queue *q, job *j, error *err);
void queue_push(queue *q, job *j);
/* Puts jobs that were running back at the head, and ends the ones that nobody wants. */
void queue_put_back(queue *q, list *jobs);
/* Takes a job out, however far it had come. */
void queue_leave(job *j);
void queue_note_answer(queue *q);
void queue_note_loss(const job *j);

/* While paused, it gives only jobs that continue a request or ignore pauses. Pauses nest. */
void queue_pause(queue *q);
void queue_resume(queue *q);
/* Sets `ignores_pauses` on a job that has been submitted, or has a place. */
void queue_let_past_pauses(job *j);

/* The job to run next, or NULL; and those that may join it, in turn. */
job *queue_first(const queue *q);
job *queue_after(const job *j);
