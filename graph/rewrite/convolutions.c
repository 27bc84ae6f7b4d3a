#include "graph/rewrite/convolutions.h"

#include "base/vectorised.h"
#include "graph/rewrite/grid.h"
#include "graph/rewrite/rounding.h"

/* What a node does to values that lie on a grid of 256 levels. */
typedef enum role {
    LEAVES_GRID,
    VANISHES, /* ONNX Runtime removes it */
    KEEPS_GRID,
    CLAMPS, /* which the grid of the node before it can do instead */
    MAKES_GRID,
} role;

typedef struct edge_state {
    bool leads_to_layer; /* through nodes that can stay on a grid */
    bool is_rounded;     /* for every reader, since its node works in integers */
    bool has_grid;       /* if only as a copy, for a layer that reads it */
    bool follows_grid;   /* with nothing between that ONNX Runtime cannot move rounding across */
    bool is_absorbed;    /* its node is written together with the one before */
    grid grid;
    const char *on_grid; /* the name of its rounded values, once they are written */
} edge_state;

struct convolutions {
    const plan *plan;
    const edges *edges;
    draft *draft;
    edge_state *states;
};

static edge_state *state_into(const convolutions *c, const onnx_node *node, size_t input) {
    return &c->states[edge_into(c->edges, node, input)->id];
}

static edge_state *state_from(const convolutions *c, const onnx_node *node) {
    return &c->states[edge_from(c->edges, node)->id];
}

/* ONNX Runtime's integer kernel refuses the first, and gets the second wrong. */
static bool is_unusual_pool(const onnx_node *node) {
    return node_is(node, "AveragePool") &&
           (node_attribute(node, "dilations") || node_int(node, "ceil_mode", 0));
}

static role role_of(const onnx_node *node) {
    if (!node || !node_has_one_output(node) || !*node_input(node, 0) || is_unusual_pool(node))
        return LEAVES_GRID;
    if (node_is(node, "Identity Dropout") && node->n_input < 3) return VANISHES;
    if (node_is(node, "Flatten MaxPool Reshape Slice Squeeze Transpose Unsqueeze") ||
        (node_is(node, "Resize") && !node_says(node, "mode", "cubic") &&
         !node_says(node, "coordinate_transformation_mode", "tf_crop_and_resize")))
        return KEEPS_GRID;
    if (node_is(node, "Clip Relu")) return CLAMPS;
    return node_is(node, "Add AveragePool Concat GlobalAveragePool LeakyRelu Mul Sigmoid")
               ? MAKES_GRID
               : LEAVES_GRID;
}

/* How many of its first inputs are values, as against shapes and limits. */
static size_t operands_of(const onnx_node *node) {
    return node_is(node, "Add Concat Mul") ? node->n_input : 1;
}

static const layer *static_layer(const plan *p, const onnx_node *node) {
    const layer *l = plan_layer(p, node);
    return l && l->method == METHOD_STATIC ? l : NULL;
}

/* The edge that a node's integer kernel would make: that of its Relu or Clip, if it has one. */
static const edge *result_of(const edges *e, const onnx_node *node) {
    const edge *own = edge_from(e, node);
    const onnx_node *next = only_reader(own);
    if (role_of(next) != CLAMPS || edge_into(e, next, 0) != own) return own;
    const weights *least = weights_into(e, next, 1), *most = weights_into(e, next, 2);
    bool is_like_relu =
        least && least->peak == 0 && (most ? most->values[0] > 0 : !*node_input(next, 2));
    return node_is(next, "Relu") || is_like_relu ? edge_from(e, next) : own;
}

/* What comes after the last layer stays in float: there, boxes and scores share a tensor. */
static void find_what_leads_to_layers(convolutions *c) {
    const onnx_graph *g = c->edges->graph;
    for (size_t i = g->n_node; i-- > 0;) {
        const onnx_node *node = g->node[i];
        bool passes_on = role_of(node) != LEAVES_GRID && state_from(c, node)->leads_to_layer;
        if (!passes_on && !static_layer(c->plan, node)) continue;
        for (size_t k = 0; k < operands_of(node); k++)
            state_into(c, node, k)->leads_to_layer = true;
    }
}

/* One operand that exists only as a rounded copy will do. Otherwise a single layer in float would
 * leave every later residual sum in float. */
static bool can_follow(const convolutions *c, const onnx_node *node) {
    bool has_rounded = false;
    for (size_t i = 0; i < operands_of(node); i++) {
        if (!state_into(c, node, i)->has_grid) return false;
        has_rounded |= state_into(c, node, i)->is_rounded;
    }
    return has_rounded && state_from(c, node)->leads_to_layer;
}

static void give_grid(convolutions *c, const edge *which, size_t channels, size_t rank) {
    if (!c->draft) calibration_watch(c->plan->calibration, which, channels, rank);
    edge_state *s = &c->states[which->id];
    const watch *w = calibration_of(c->plan->calibration, which);
    if (w && !s->has_grid) s->grid = grid_of(c->edges, w, s->leads_to_layer);
    s->has_grid = true;
}

static void lay_out(convolutions *c, const onnx_node *node) {
    const layer *l = static_layer(c->plan, node);
    const edge_state *in = state_into(c, node, 0);
    edge_state *out = state_from(c, node);
    role r = role_of(node);
    if (l) give_grid(c, edge_into(c->edges, node, 0), l->inputs, l->weights->rank);
    if (l || (r == MAKES_GRID && can_follow(c, node))) {
        const edge *result = result_of(c->edges, node);
        give_grid(c, result, l ? l->outputs : 1, l ? l->weights->rank : 0);
        out = &c->states[result->id];
        out->is_rounded = out->follows_grid = true;
        out->is_absorbed = result->producer != node;
    } else if (r == VANISHES || r == KEEPS_GRID) {
        out->follows_grid = in->follows_grid;
        out->is_rounded = out->has_grid = can_follow(c, node);
        out->grid = in->grid;
    }
}

static convolutions *lay_out_all(const plan *p, draft *d, region *memory) {
    convolutions *c = REGION_NEW(memory, convolutions, 1);
    *c = (convolutions){p, &p->edges, d, REGION_NEW(memory, edge_state, p->edges.count)};
    find_what_leads_to_layers(c);
    for (size_t i = 0; i < p->edges.graph->n_node; i++)
        lay_out(c, p->edges.graph->node[i]);
    return c;
}

void convolutions_watch(const plan *p) {
    lay_out_all(p, NULL, p->edges.memory);
}

convolutions *convolutions_begin(const plan *p, draft *d, error *err) {
    convolutions *c = lay_out_all(p, d, d->memory);
    for (size_t id = 0; id < p->edges.count; id++) {
        if (!c->states[id].has_grid || c->states[id].grid.step > 0) continue;
        error_format(err, ERR_INVALID, "INT8 convolutions need samples, and none reached '%.100s'",
                     p->edges.all[id].name);
        return NULL;
    }
    return c;
}

static onnx_node *round_to(draft *d, const char *values, grid g) {
    const char *step = draft_float(d, g.step), *zero = draft_byte(d, g.zero);
    const char *levels = DRAFT_VALUE(d, "QuantizeLinear", values, step, zero);
    return DRAFT_NODE(d, "DequantizeLinear", levels, step, zero);
}

static onnx_node *copy_on_grid(convolutions *c, const onnx_node *node) {
    const char **names = REGION_NEW(c->draft->memory, const char *, operands_of(node));
    for (size_t i = 0; i < operands_of(node); i++) {
        edge_state *in = state_into(c, node, i);
        if (!in->on_grid) in->on_grid = round_to(c->draft, node->input[i], in->grid)->output[0];
        names[i] = in->on_grid;
    }
    onnx_node *copy = draft_copy(c->draft, node);
    memcpy((void *)copy->input, (const void *)names, operands_of(node) * sizeof *names);
    return copy;
}

/* ONNX Runtime pairs a filter's weights with the channels last, but not a depthwise filter's. */
static float peak_of_filter(const float *filter, size_t channels, size_t taps, bool is_depthwise) {
    float peak = 0, partner = 0;
    for (size_t tap = 0, place = 0; tap < taps; tap++)
        for (size_t i = 0; i < channels; i++, place++) {
            float w = filter[i * taps + tap];
            peak = MAX(peak, peak_of_pair(partner, w));
            partner = place % 2 == 0 && !is_depthwise ? w : 0;
        }
    return peak;
}

/* Yields what the rounding adds to the output on average, where the inputs are known. */
VECTORISED static double round_filter(const float *filter, size_t channels, size_t taps, float step,
                                      const channel *inputs, int8_t *out) {
    double drift = 0;
    for (size_t i = 0; i < channels; i++) {
        float added = 0;
        for (size_t k = i * taps; k < (i + 1) * taps; k++) {
            out[k] = (int8_t)rounded(filter[k] / step);
            added += (float)out[k] * step - filter[k];
        }
        if (inputs) drift += added * inputs[i].mean;
    }
    return drift;
}

static const char *by_channel(draft *d, const char *levels, const float *steps, size_t count,
                              const char *zeros) {
    onnx_node *node = DRAFT_NODE(d, "DequantizeLinear", levels, draft_floats(d, steps, count));
    if (zeros) draft_set_input(d, node, 2, zeros);
    draft_set_int(d, node, "axis", 0);
    return node->output[0];
}

/* Adds the nodes that give the weights and the bias, whose names go to `names`. */
static void round_weights(convolutions *c, const layer *l, const char *names[2]) {
    const double most_bias = 1 << 30; /* which leaves the sums room in 32 bits */
    draft *d = c->draft;
    const weights *w = l->weights;
    const watch *seen = calibration_of_channels(
        c->plan->calibration, edge_into(c->edges, l->node, 0), l->inputs, w->rank);
    size_t each = w->count / l->outputs, channels = (size_t)w->dims[1], taps = each / channels;
    size_t groups = l->inputs / channels;
    float input_step = state_into(c, l->node, 0)->grid.step;
    int8_t *levels = REGION_NEW(d->memory, int8_t, w->count);
    int32_t *bias = REGION_NEW(d->memory, int32_t, l->outputs);
    float *steps = REGION_NEW(d->memory, float, l->outputs);
    float *bias_steps = REGION_NEW(d->memory, float, l->outputs);
    for (size_t i = 0; i < l->outputs; i++) {
        const float *filter = w->values + i * each;
        const channel *inputs = seen ? seen->channels + i / (l->outputs / groups) * channels : NULL;
        double offset = l->bias ? l->bias->values[i] : 0;
        bool is_depthwise = channels == 1 && groups == l->outputs && groups > 1;
        float step = step_for(peak_of_filter(filter, channels, taps, is_depthwise));
        steps[i] = MAX(step, (float)(fabs(offset) / most_bias / input_step));
        bias_steps[i] = steps[i] * input_step;
        offset -= round_filter(filter, channels, taps, steps[i], inputs, levels + i * each);
        bias[i] = (int32_t)lrint(fmax(fmin(offset / bias_steps[i], most_bias), -most_bias));
    }
    const char *zeros =
        draft_tensor(d, ONNX_INT8, w->dims, 1, region_alloc(d->memory, l->outputs, 1), l->outputs);
    names[0] = by_channel(d, draft_tensor(d, ONNX_INT8, w->dims, w->rank, levels, w->count), steps,
                          l->outputs, zeros);
    names[1] =
        by_channel(d, draft_tensor(d, ONNX_INT32, w->dims, 1, bias, l->outputs * sizeof *bias),
                   bias_steps, l->outputs, NULL);
}

static void write_in_integers(convolutions *c, const onnx_node *node, const edge *result) {
    const layer *l = static_layer(c->plan, node);
    const char *constants[2];
    if (l) round_weights(c, l, constants);
    onnx_node *last = copy_on_grid(c, node);
    for (size_t i = 0; l && i < COUNT_OF(constants); i++)
        draft_set_input(c->draft, last, i + 1, constants[i]);
    if (result->producer != node) last = draft_copy(c->draft, result->producer);
    edge_state *out = &c->states[result->id];
    out->on_grid = result->name;
    if (role_of(node) == VANISHES) return;
    last->output[0] = draft_name(c->draft, "exact");
    round_to(c->draft, last->output[0], out->grid)->output[0] = (char *)result->name;
}

/* Unasked, ONNX Runtime gives an integer kernel to any node that it finds between two grids, and
 * rounds its weights coarsely. A Sum of one operand is the cheapest thing that stops it. */
static void write_shielded(convolutions *c, const onnx_node *node) {
    const char *copy = DRAFT_VALUE(c->draft, "Sum", node->input[0]);
    draft_set_input(c->draft, draft_copy(c->draft, node), 0, copy);
}

bool convolutions_rewrite(convolutions *c, const onnx_node *node) {
    const edge_state *own = state_from(c, node);
    const edge *made = edge_from(c->edges, node);
    if (own->is_rounded) {
        write_in_integers(c, own->is_absorbed ? edge_into(c->edges, node, 0)->producer : node,
                          made);
        return true;
    }
    /* It waits for its Clip, whose limits may be nodes that lie between the two. */
    if (c->states[result_of(c->edges, node)->id].is_absorbed) return true;
    bool must_be_float = is_unusual_pool(node) ||
                         (node_is(node, "Conv ConvTranspose Gemm") && !plan_layer(c->plan, node));
    bool needs_shield =
        must_be_float && state_into(c, node, 0)->follows_grid && own->leads_to_layer;
    if (needs_shield) write_shielded(c, node);
    return needs_shield;
}

double convolution_noise(const plan *p, const layer *l) {
    const edges *e = &p->edges;
    return grid_noise(e, calibration_of(p->calibration, edge_into(e, l->node, 0))) +
           grid_noise(e, calibration_of(p->calibration, result_of(e, l->node)));
}
