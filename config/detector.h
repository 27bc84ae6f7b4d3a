/* What a detector's family knows of its outputs, beyond what its image settings say. */
#pragma once

#include "config/image_settings.h"

#define NO_TENSOR SIZE_MAX

/* A level is a grid of cells over the canvas. Their strides are 8, 16, 32 and so on. */
enum { MOST_LEVELS = 5, FIRST_STRIDE = 8 };

/* COCO numbers its 80 classes from 1 to 90. */
enum { COCO_IDS = 91 };

typedef enum detector_part {
    PART_SCORES, /* or boxes and scores together */
    PART_BOXES,
    PART_CLASSES,
    PART_OBJECTNESS,
    PART_ROWS_USED,
    PART_KEYPOINTS,
    PART_MASKS, /* one for each box, or the prototypes of EXTRA_MASK_WEIGHTS */
    PART_COUNT,
} detector_part;

typedef enum box_form { FORM_OF_LAYOUT, FORM_CENTRE_SIZE, FORM_Y_FIRST } box_form;
typedef enum box_units { UNITS_UNKNOWN, UNITS_PIXELS, UNITS_FRACTIONS } box_units;

/* What follows a box's scores in the same output. */
typedef enum box_extra { EXTRA_NONE, EXTRA_ANGLE, EXTRA_KEYPOINTS, EXTRA_MASK_WEIGHTS } box_extra;

typedef struct detector {
    size_t parts[PART_COUNT][MOST_LEVELS]; /* places among the outputs; most have one level */
    box_layout layout;                     /* if it is none that "boxes" can name */
    box_form form;
    box_units units;
    size_t classes; /* 0 if only the labels or the shape can tell */

    box_extra extra;
    size_t points, point_width; /* of EXTRA_KEYPOINTS; 0 if only the shape can tell */

    bool is_final;             /* none of its boxes is a duplicate */
    bool reports_every_class;  /* and not only the best of each box */
    bool has_only_objectness;  /* its one class's score was never trained */
    bool has_spare_column;     /* its last score is no class, unless there are COCO_IDS */
    bool has_mask_logits;      /* over the canvas, whatever their size */
    bool may_score_each_class; /* so six columns may end in two scores, and not in a class */
    bool counts_from_one;      /* its first class has that number */
    bool may_use_coco_ids;     /* and not places in a list of its classes */
} detector;

enum { MOST_DETECTOR_OUTPUTS = PART_COUNT * MOST_LEVELS };

/* With no output for any part. */
void detector_init(detector *d);
/* Lists each output that it is read from once, and counts them. */
size_t detector_list_outputs(const detector *d, bool with_masks, size_t out[MOST_DETECTOR_OUTPUTS]);
bool detector_needs_thinning(const detector *d, box_layout layout);

/* How many cells of a level lie along a side of the canvas. */
size_t cells_along(uint64_t side, size_t level);
/* How many levels it takes for so many cells, or 0 if neither three nor four have that many. */
size_t levels_with(uint64_t cells, uint64_t width, uint64_t height);
