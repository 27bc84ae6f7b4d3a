#include "graph/rewrite/grid.h"

#include "graph/rewrite/rounding.h"
#include "graph/rewrite/weights.h"

/* The number that a node's input holds, or NaN. */
static float number_into(const edges *e, const onnx_node *node, size_t input) {
    const weights *w = weights_into(e, node, input);
    return w && w->count == 1 ? w->values[0] : NAN;
}

/* Where a gate is shut, or nearly. `*last` becomes its last node: before opset 14, and in Paddle's
 * exports, a HardSigmoid is often spelt as Clip(x + 3, 0, 6), perhaps with a division. */
static float closing_of(const edges *e, const onnx_node *gate, const onnx_node **last) {
    *last = gate;
    if (node_is(gate, "Sigmoid")) return -8;
    if (node_is(gate, "HardSigmoid")) {
        float slope = node_float(gate, "alpha", 0.2F);
        return slope > 0 ? -node_float(gate, "beta", 0.5F) / slope : NAN;
    }
    const onnx_node *clip = node_is(gate, "Add") ? only_reader(edge_from(e, gate)) : NULL;
    if (!node_is(clip, "Clip") || number_into(e, clip, 1) != 0) return NAN;
    const onnx_node *next = only_reader(edge_from(e, clip));
    *last = node_is(next, "Div Mul") && number_into(e, next, 1) > 0 ? next : clip;
    return -number_into(e, gate, 1);
}

/* Below this, an edge that only feeds a SiLU or a HardSwish gives next to nothing. */
static float floor_of(const edges *e, const edge *which) {
    const onnx_node *last = NULL;
    if (node_is(only_reader(which), "HardSwish")) return -3;
    float closing = which->reads == 2 ? closing_of(e, which->first_reader, &last) : NAN;
    if (!last || isnan(closing)) return -INFINITY;
    const onnx_node *product = only_reader(edge_from(e, last));
    bool is_gated = node_is(product, "Mul") &&
                    (edge_into(e, product, 0) == which || edge_into(e, product, 1) == which);
    return is_gated ? closing : -INFINITY;
}

/* Where a grid ends on one side. Cutting off the rarest peaks buys finer steps for all other
 * values, but only one that stands far out is rare. */
static double cut_peak(double extreme, double usual, double typical) {
    return MIN(extreme, MAX(usual + (extreme - usual) / 4, 12 * typical));
}

grid grid_of(const edges *e, const watch *w, bool may_cut) {
    double power = 0;
    for (size_t i = 0; i < w->count; i++)
        power += w->channels[i].power / (double)w->count;
    double least = may_cut ? -cut_peak(-w->least, -w->usual_least, sqrt(power)) : w->least;
    double most = may_cut ? cut_peak(w->most, w->usual_most, sqrt(power)) : w->most;
    double shut = floor_of(e, w->edge);
    least = fmin(fmax(least, shut), 0);
    double step = MAX((fmax(most, 0) - least) / UINT8_MAX, 1e-12);
    /* A grid that ends above the floor would leave the gate ajar for all that lie below. */
    double zero = least == shut ? MIN(ceil(-least / step), UINT8_MAX) : round(-least / step);
    /* A shade short, since ONNX Runtime drops a Clip only if the grid ends before it does. */
    return (grid){(float)(step * (1 - 1e-6)), (uint8_t)zero};
}

/* Each channel counts alike, since a weak one that drowns may matter as much as any. */
double grid_noise(const edges *e, const watch *w) {
    if (!w) return 0;
    double noise = rounding_noise(grid_of(e, w, true).step), sum = 0;
    for (const channel *c = w->channels; c < w->channels + w->count; c++) {
        double variance = MAX(c->power - c->mean * c->mean, 0);
        sum += MIN(noise, variance) / (noise + variance);
    }
    return sum / (double)w->count;
}
