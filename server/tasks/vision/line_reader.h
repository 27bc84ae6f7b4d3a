/* Reads the lines that were found on a photo: first their direction, and then their text. Each run
 * of a line is a child request, and only a few are under way at once, so other requests' lines go
 * between them. On the loop, unless noted. */
#pragma once

#include "server/tasks/vision/line_turns.h"
#include "server/tasks/vision/ocr_plan.h"

typedef struct line_reader {
    /* Its owner sets these, and zeroes the rest. They are borrowed. */
    request *request;
    const image *photo;
    const uint8_t *ground;

    turning_line *lines; /* the longest first */
    size_t count;
    double angle; /* that the page reads along */
    charged_buffer text;

    /* Private. */
    request_step *next;
    size_t role;         /* of the model that lines are going through */
    size_t started, end; /* of the lines that it is to get for now */
    double squeeze;
    size_t running;
    uint64_t held, room; /* bytes: what those take, and may */
} line_reader;

/* For the thread that is doing the request's work. */
void line_reader_take(line_reader *l, const rectangle *boxes, size_t count);
void line_reader_free(line_reader *l);

/* What the request must have of --image-memory, beside the photo, before it starts. */
uint64_t line_reader_plan_memory(line_reader *l);
/* A child may still hold the request during `next`, so that must not be its last step. */
void line_reader_start(line_reader *l, request_step *next);
