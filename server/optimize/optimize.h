/* `inferd optimize`, from a loaded model to a written folder. For the loop, which it runs. */
#pragma once

#include "graph/rewrite/rewriter.h"
#include "server/optimize/destination.h"
#include "server/optimize/samples.h"

typedef struct optimize_order {
    precision precision;
    const destination *destination;
    sample_set *samples; /* of the model, and not yet fed */
} optimize_order;

/* Puts its report in `out`, as text or as JSON members, if it gets as far as to have one. That
 * includes a result that is refused as too far off or no faster. */
bool optimize_run(const optimize_order *order, buffer *out, error *err);
