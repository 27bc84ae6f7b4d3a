/* Takes the log's finished lines to standard error, from any thread. Until it is detached, each is
 * written at once, however long that takes. */
#pragma once

#include "base/buffer.h"

/* Appends a whole line that says how many were dropped. Called on any thread. */
typedef void loss_writer(buffer *line, uint64_t count);

/* From now on a thread does the writing, and lines that outrun it are dropped. What it still holds
 * is flushed at exit() and on a crash. Call it before there are other threads. */
void log_sink_detach(loss_writer *describe_loss);

void log_sink_put(bytes line);
/* Waits for what is held, unless standard error has stalled. Safe in a signal handler. */
void log_sink_flush(void);
uint64_t log_sink_dropped(void);
