/* The boxes of a detector's that score high enough, and the outputs that they are read from. For
 * the thread that is doing the request's work. */
#pragma once

#include "server/inference/charged_buffer.h"
#include "server/inference/scores.h"
#include "server/tasks/vision/class_filter.h"
#include "server/tasks/vision/result.h"

typedef struct candidate {
    double box[4]; /* x1, y1, x2, y2 on the canvas */
    double angle;  /* by which that is turned about its centre, from x towards y */
    double score;
    size_t class_index, row;

    score_row extra;           /* its keypoints, or the weights of its mask */
    double origin[2], step[2]; /* a keypoint lies at origin + value * step */
} candidate;

typedef struct candidates {
    const photo_run *run;
    const detector *detector;
    double threshold;
    class_filter wanted;
    size_t point_width; /* of the keypoints in `extra`, or 0 if it has none */
    charged_buffer list;
} candidates;

/* Free it even if this fails. */
bool candidates_init(candidates *c, const photo_run *run, double threshold, error *err);
void candidates_free(candidates *c);

/* NULL if the model has no such output, or the request had no need of it. */
const tensor *candidates_output(const candidates *c, detector_part part, size_t level);

/* From four numbers in that form. FORM_OF_LAYOUT is corners. */
void candidate_set_box(candidate *one, score_row numbers, box_form form);
/* Takes one that scores above the threshold, unless its class is not wanted or its box is not
 * finite. Of very many, only the best stay. */
bool candidates_add(candidates *c, const candidate *one, error *err);
/* Reads a class index that an output gives as a number. */
bool candidate_set_class(candidate *one, const tensor *from, double number, error *err);

/* Puts the best first. */
void candidates_sort(candidates *c);

static inline candidate *candidates_all(const candidates *c) {
    return (candidate *)c->list.data.data;
}

static inline size_t candidates_count(const candidates *c) {
    return c->list.data.size / sizeof(candidate);
}
