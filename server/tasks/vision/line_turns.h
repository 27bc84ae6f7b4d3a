/* Which way round a line of text is read. For any thread.
 *
 * The direction model is often wrong about a short line, and the recogniser shows that by a low
 * score. So the model only chooses what to try first: a line that reads badly is tried another way
 * round, and the page's own direction settles a tie, as between 6 and 9. */
#pragma once

#include "server/tasks/vision/ocr_result.h"

typedef struct turning_line {
    text_line best;
    rectangle box;      /* as the direction model is shown it */
    double upside_down; /* what that makes of it; 0.5 if it has not been asked */
    bool needs_width;   /* it has read badly when squeezed */

    /* Private. */
    int turns[3]; /* quarters from the page's direction, in the order to try them */
    size_t tried, count;
    double merit;
} turning_line;

/* `axis` is the angle that most lines lie at. */
turning_line line_turns_begin(rectangle box, double axis);
/* Whether it is long enough to show the direction model. */
bool line_turns_may_ask(const turning_line *l);

/* Whether it is so short that it may read well either way round. */
bool line_turns_are_unclear(const turning_line *l);

/* Whether the page reads against its axis: as the direction model has it; and as those of its lines
 * show that have been read, or `otherwise` if none has. */
bool line_turns_seem_reversed(const turning_line *lines, size_t count, double axis);
bool line_turns_read_reversed(const turning_line *lines, size_t count, double axis, bool otherwise);

/* Once, before the line is read. */
void line_turns_plan(turning_line *l, double axis, bool is_page_reversed);
/* What to read now; and what came of it. Returns whether there is more to try. */
rectangle line_turns_next(const turning_line *l);
bool line_turns_note(turning_line *l, reading read);
