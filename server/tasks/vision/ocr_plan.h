/* How the steps of an OCR pipeline are fed and read. It is made as the pipeline loads; from then on
 * its steps are constant, and for any thread. */
#pragma once

#include "image/pixels.h"
#include "server/models/step_set.h"

typedef struct ocr_step {
    const model_info *model; /* NULL for a direction model that is left out */
    size_t output;
    bool has_own_size;   /* a detector whose graph or settings decide its canvas */
    bool reads_squeezed; /* a recogniser that is known to read lines narrower than they are */
} ocr_step;

typedef struct ocr_plan {
    ocr_step steps[OCR_STEP_COUNT];
    /* ocr.c's, on the loop: how many pages are under way, and the requests that wait to be. */
    size_t pages;
    list waiting;
} ocr_plan;

extern const pipeline_examiner ocr_examiner;

/* As canvas_for(), for an opaque picture. */
pixel_format ocr_step_canvas(const ocr_step *s, image_size picture);
/* Gives the job its input. */
bool ocr_step_feed(const ocr_step *s, const image *picture, const pixel_format *canvas, job *j,
                   error *err);
