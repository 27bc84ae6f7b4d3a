/* The connected parts of a map of probabilities, as PaddleOCR's detectors give one. */
#pragma once

#include "base/error.h"
#include "base/tensor.h"
#include "image/image.h"
#include "image/rectangle.h"

/* The most that finding them allocates, beside 64 bytes a row. */
enum { COMPONENTS_BYTES_PER_PIXEL = 7 };

typedef struct component {
    rectangle box; /* the smallest around it */
    double score;  /* the mean probability in that */
} component;

typedef bool component_taker(void *context, component found, error *err);

/* `map` has the rows of a picture of this size, and nothing else. Pixels over `threshold` are
 * connected if they touch, or have only one between them. */
bool components_find(const tensor *map, image_size size, float threshold, component_taker *take,
                     void *context, error *err);
