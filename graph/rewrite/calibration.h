/* What the samples showed of the values on some edges. The probe works the statistics out inside
 * its graph, since the values themselves can take gigabytes for each sample. */
#pragma once

#include "graph/rewrite/draft.h"

typedef struct channel {
    float least, most;
    double mean, power; /* the mean of the squares */
} channel;

typedef struct watch {
    const edge *edge;
    size_t rank;        /* with channels second; 0 if they are last, or if there is only one */
    size_t count, runs; /* of channels; and in which the edge was not empty */
    channel *channels;
    float least, most;              /* infinite after a NaN */
    double usual_least, usual_most; /* the means of each run's */
} watch;

typedef struct calibration {
    const edges *edges;
    watch **watches;   /* by edge id */
    size_t statistics; /* how many the probe gives */
} calibration;

calibration calibration_begin(const edges *e);
/* The edge must be FP32. Of two ways to watch it, the first with channels holds. */
void calibration_watch(calibration *c, const edge *which, size_t channels, size_t rank);

/* Ends a new draft as the probe, whose only output has this name. */
onnx_model *calibration_probe(const calibration *c, draft *d, const char *output, error *err);
/* Takes that output. Yields the first edge whose magnitude passed `limit` in it, or NULL. */
const edge *calibration_observe(calibration *c, const float *statistics, float limit);

/* NULL unless the edge has been observed. */
const watch *calibration_of(const calibration *c, const edge *which);
/* The same, and with just these channels. */
const watch *calibration_of_channels(const calibration *c, const edge *which, size_t channels,
                                     size_t rank);
