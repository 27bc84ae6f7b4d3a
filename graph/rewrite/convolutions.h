/* METHOD_STATIC: puts QuantizeLinear and DequantizeLinear around convolutions, and around the
 * operators between them, in the patterns that ONNX Runtime fuses into integer kernels. */
#pragma once

#include "graph/rewrite/calibration.h"
#include "graph/rewrite/layers.h"

typedef struct convolutions convolutions;

/* Asks for every range that this plan, or one with more layers in float, will need. */
void convolutions_watch(const plan *p);

/* Lasts as long as the draft's memory. Fails if a range that it needs has not been observed. */
convolutions *convolutions_begin(const plan *p, draft *d, error *err);
/* Takes each node in turn. Yields false for one that it leaves to the caller. */
bool convolutions_rewrite(convolutions *c, const onnx_node *node);

double convolution_noise(const plan *p, const layer *l);
