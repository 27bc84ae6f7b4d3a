/* Reads the lines that were found on a photo: first their direction, and then their text. Each run
 * of a line is a child request, and only a few are under way at once, so other requests' lines go
 * between them. On the loop, unless noted. */
#pragma once

#include "server/tasks/vision/line_turns.h"
#include "server/tasks/vision/ocr_plan.h"

/* Each stage learns from the one before. */
typedef enum reading_stage {
    STAGE_DIRECTION,
    STAGE_PROBES,
    STAGE_LONG_LINES,
    STAGE_SHORT_LINES,
    STAGE_DONE,
} reading_stage;

typedef struct line_reader {
    /* Its owner sets these, and zeroes the rest. They are borrowed. */
    request *request;
    const image *photo;
    const uint8_t *ground;

    turning_line *lines; /* the longest first */
    size_t count;
    double axis;      /* the angle that most of them lie at */
    bool is_reversed; /* the page reads against that */
    charged_buffer text;

    /* Private. */
    request_step *next;
    reading_stage stage;
    size_t role;                  /* of the model that this stage runs */
    size_t started, end;          /* of its lines */
    double squeeze, probe_height; /* 0 until the first lines have shown them */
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
