/* Finds the lines of text on a photo, with as little of the detector's time as loses none. For the
 * thread that is doing the request's work.
 *
 * The detector costs in proportion to its pixels, so it first sees the photo small. Whatever that
 * leaves in doubt, it then sees larger: lines that were thin or faint, and ink outside every line.
 * A page that lies on its side may be searched once more, turned. */
#pragma once

#include "image/rectangle.h"
#include "server/inference/charged_buffer.h"
#include "server/tasks/vision/ocr_plan.h"

enum { MOST_LINES = 20000 }; /* on one photo */

typedef struct line_finder {
    charged_buffer boxes; /* of rectangles on the photo, each at least as wide as high */
    bool is_done;

    /* Private. */
    const ocr_step *detector;
    const image *given, *photo; /* the second is what is searched: the first, or `turned` */
    image turned;               /* it has no pixels until it is first fed */
    const uint8_t *ground;

    /* The pass under way. One that is too large for a canvas is made in bands. */
    double scale;
    region part, doubt;
    size_t band, band_count;
    bool has_upright_bands;
    size_t large_count; /* of the first boxes, which an earlier pass saw better */
    pixel_format canvas;
} line_finder;

/* What the first run takes for a photo of so many pixels, as a rule. */
uint64_t line_finder_usual_memory(uint64_t pixels);

/* It borrows them all. The photo is opaque, and `ground` is the colour around it. */
void line_finder_begin(line_finder *f, request *r, const ocr_step *step, const image *photo,
                       const uint8_t *ground);
void line_finder_free(line_finder *f);

/* Until it is done: have this much memory, feed a job, run it, and read its output. */
uint64_t line_finder_memory(const line_finder *f);
bool line_finder_feed(line_finder *f, job *j, error *err);
bool line_finder_read(line_finder *f, const tensor *map, error *err);

static inline rectangle *line_finder_boxes(const line_finder *f) {
    return (rectangle *)f->boxes.data.data;
}

static inline size_t line_finder_count(const line_finder *f) {
    return f->boxes.data.size / sizeof(rectangle);
}
