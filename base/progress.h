/* How far a long job has come, on standard error: a bar with the rate and the time left on a
 * terminal, and a few plain lines elsewhere. One at a time, on one thread. */
#pragma once

#include "base/util.h"

typedef struct progress progress;

typedef enum progress_unit { PROGRESS_BYTES, PROGRESS_ITEMS } progress_unit;

/* `total` is 0 if it is unknown. What an earlier run left `done` does not count for the rate. */
progress *progress_start(const char *label, progress_unit unit, uint64_t done, uint64_t total);
/* Cheap enough to call at every step. */
void progress_update(progress *p, uint64_t done);
/* Leaves a last line, and frees `p`. Accepts NULL. */
void progress_end(progress *p);

/* A line about the job as a whole. */
void progress_say(const char *format, ...) PRINTF_LIKE(1);
/* From now on each line goes through the log, for a reader that takes nothing else. */
void progress_use_log(void);

/* Wipes the bar, if one is shown, so that a message can be written. The next update redraws it. */
void progress_clear(void);

/* For messages: size_text(4574861).text is "4.6 MB". */
typedef struct short_text {
    char text[32];
} short_text;
short_text size_text(uint64_t size);
