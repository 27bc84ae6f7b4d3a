/* No types are inferred. An edge is known to be FP32 because a layer made it, or because its node
 * takes it together with one that is. So what computes shapes is never touched. */
#include "graph/rewrite/halves.h"

#include <math.h>

#include "base/half.h"
#include "base/vectorised.h"

#define LEAST_NORMAL_HALF 0x1p-14F
#define MOST_HALF 65504.0F

/* A bit for each input that has the type of the outputs. The last bit stands for all later ones. */
enum { FIRST = 1, SECOND = 2, THIRD = 4, ALL = 0xff, LAST_BIT = 7 };

/* CUDA has an FP16 kernel for each. */
static const struct follower {
    const char *op_types;
    unsigned operands;
} followers[] = {
    {"Add BatchNormalization Clip Concat Conv ConvTranspose Div Gemm MatMul Max Min Mul PRelu Sub",
     ALL},
    {"Abs AveragePool DepthToSpace Dropout Elu Erf Expand Flatten Gather Gelu GlobalAveragePool "
     "GlobalMaxPool HardSigmoid HardSwish Identity LeakyRelu MaxPool Neg Relu Reshape Resize "
     "Sigmoid Slice SpaceToDepth Split Squeeze Tanh Tile Transpose Unsqueeze Upsample",
     FIRST},
    {"Pad", FIRST | THIRD},
    {"Where", SECOND | THIRD},
};

typedef struct edge_state {
    bool is_half;     /* as its node makes it */
    bool is_raised;   /* to a power */
    const char *half; /* the name of its values in FP16, once they are written */
} edge_state;

typedef struct halves {
    const plan *plan;
    const edges *edges;
    edge_state *states;
} halves;

bool halves_suit(const weights *w) {
    return w->peak <= MOST_HALF && (w->peak >= LEAST_NORMAL_HALF || w->peak == 0);
}

static bool is_operand(const onnx_node *node, size_t input) {
    for (const struct follower *f = followers; f < followers + COUNT_OF(followers); f++)
        if (node_is(node, f->op_types))
            return *node->input[input] && f->operands >> MIN(input, LAST_BIT) & 1;
    return false;
}

static bool stays_small(const plan *p, const edge *which) {
    const watch *w = calibration_of(p->calibration, which);
    return !w || MAX(-w->least, w->most) <= MOST_SAFE_HALF;
}

static bool is_power(const onnx_node *node) {
    return node_is(node, "Pow") ||
           (node_is(node, "Mul") && strcmp(node_input(node, 0), node_input(node, 1)) == 0);
}

static halves begin(const plan *p, region *memory) {
    const edges *e = &p->edges;
    halves h = {p, e, REGION_NEW(memory, edge_state, e->count)};
    for (size_t i = 0; i < e->graph->n_node; i++)
        if (is_power(e->graph->node[i]))
            h.states[edge_into(e, e->graph->node[i], 0)->id].is_raised = true;
    return h;
}

static bool is_fragile(const halves *h, const onnx_node *node) {
    /* A power belongs to a norm or a GELU, and the rest of that stays with it: ONNX Runtime breaks
     * a graph in fusing a GELU of mixed types. */
    for (size_t i = 0; i < node->n_input; i++)
        if (h->states[edge_into(h->edges, node, i)->id].is_raised && node_is(node, "Add Div Mul"))
            return true;
    if (node_is(node, "Div") && !weights_into(h->edges, node, 1)) return true;
    if (node_is(node, "Split")) return node->n_output == 0;
    return !node_has_one_output(node);
}

/* An operand in FP32 keeps its node there: it may be a mask of -3e38, or a residual sum. Only a
 * product is worth converting one for. */
static bool takes_halves(const halves *h, const onnx_node *node) {
    const layer *l = h->plan->layers[edge_from(h->edges, node)->id];
    if ((l && l->method == METHOD_FLOAT) || is_fragile(h, node)) return false;
    bool has_half = l != NULL;
    for (size_t i = 0; i < node->n_input; i++) {
        if (!is_operand(node, i)) continue;
        edge *in = edge_into(h->edges, node, i);
        const weights *w = weights_of(h->edges, in);
        bool is_half = h->states[in->id].is_half;
        bool is_bias =
            i == 2 && l && w && w->peak <= MOST_HALF; /* of which a tiny one may vanish */
        if (w ? !halves_suit(w) && !is_bias : !stays_small(h->plan, in)) return false;
        if (!w && !is_half && !l && !node_is(node, "MatMul")) return false;
        has_half |= is_half;
    }
    for (size_t i = 0; i < node->n_output; i++)
        if (!stays_small(h->plan, edge_named(h->edges, node->output[i]))) return false;
    return has_half;
}

/* Decides for the next node. */
static bool lay_out(halves *h, const onnx_node *node) {
    if (!takes_halves(h, node)) return false;
    for (size_t i = 0; i < node->n_output; i++)
        h->states[edge_named(h->edges, node->output[i])->id].is_half = *node->output[i];
    return true;
}

void halves_watch(const plan *p) {
    const edges *e = &p->edges;
    halves h = begin(p, e->memory);
    for (size_t i = 0; i < e->graph->n_node; i++) {
        const onnx_node *node = e->graph->node[i];
        if (!lay_out(&h, node)) continue;
        for (size_t k = 0; k < node->n_input; k++)
            if (is_operand(node, k) && !weights_into(e, node, k))
                calibration_watch(p->calibration, edge_into(e, node, k), 1, 0);
        for (size_t k = 0; k < node->n_output; k++)
            if (*node->output[k])
                calibration_watch(p->calibration, edge_named(e, node->output[k]), 1, 0);
    }
}

VECTORISED static void narrow(const float *values, size_t count, uint16_t *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = fp16_from_float(values[i]);
}

static const char *half_of(halves *h, draft *d, edge *which) {
    edge_state *s = &h->states[which->id];
    const weights *w = weights_of(h->edges, which);
    if (s->half) return s->half;
    if (!w) return s->half = draft_cast(d, which->name, ONNX_FLOAT16)->output[0];
    uint16_t *values = REGION_NEW(d->memory, uint16_t, w->count);
    narrow(w->values, w->count, values);
    return s->half =
               draft_tensor(d, ONNX_FLOAT16, w->dims, w->rank, values, w->count * sizeof *values);
}

/* Each output is converted back under its old name, which is pruned unless something reads it. */
static void write_in_halves(halves *h, draft *d, const onnx_node *node) {
    const char **inputs = REGION_NEW(d->memory, const char *, node->n_input);
    for (size_t i = 0; i < node->n_input; i++)
        inputs[i] =
            is_operand(node, i) ? half_of(h, d, edge_into(h->edges, node, i)) : node->input[i];
    onnx_node *copy = draft_copy(d, node);
    copy->input = (char **)inputs;
    for (size_t i = 0; i < node->n_output; i++) {
        if (!*node->output[i]) continue;
        copy->output[i] = draft_name(d, "half");
        h->states[edge_named(h->edges, node->output[i])->id].half = copy->output[i];
        draft_cast(d, copy->output[i], ONNX_FLOAT)->output[0] = node->output[i];
    }
}

void halves_rewrite(const plan *p, draft *d) {
    const edges *e = &p->edges;
    halves h = begin(p, d->memory);
    for (size_t i = 0; i < e->graph->n_node; i++) {
        const onnx_node *node = e->graph->node[i];
        const edge_state *first = &h.states[edge_into(e, node, 0)->id];
        if (lay_out(&h, node))
            write_in_halves(&h, d, node);
        else if (node_is(node, "Shape Size") && first->is_half)
            draft_set_input(d, draft_copy(d, node), 0, first->half);
        else
            draft_keep(d, node);
    }
}

/* Rounding is relative, so it tells most where a large mean carries a small signal, or where the
 * values are so small that they lose digits. */
double half_noise(const plan *p, const layer *l) {
    const watch *w = calibration_of(p->calibration, edge_from(&p->edges, l->node));
    if (!w || !stays_small(p, w->edge)) return 0;
    const channel *c = w->channels;
    double noise = 0x1p-22 / 12 * (MAX(c->power, 0) + LEAST_NORMAL_HALF * LEAST_NORMAL_HALF);
    return noise / (noise + MAX(c->power - c->mean * c->mean, 0));
}
