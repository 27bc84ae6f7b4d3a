#include "graph/rewrite/products.h"

#include "base/vectorised.h"
#include "graph/rewrite/rounding.h"

enum { SMALLEST_BLOCK = 32, LARGEST_BLOCK = 128 };

/* An edge as 8-bit levels, which the products that read it share. */
typedef struct tokens {
    const char *levels, *zero;
    const char *steps;  /* one for each token */
    const float *gains; /* what each column was multiplied by first; or NULL */
    size_t columns;
} tokens;

struct products {
    const plan *plan;
    draft *draft;
    tokens *tokens; /* by edge id */
};

products *products_begin(const plan *p, draft *d) {
    products all = {p, d, REGION_NEW(d->memory, tokens, p->edges.count)};
    return region_copy(d->memory, &all, sizeof all);
}

static const watch *input_of(const plan *p, const layer *l) {
    return calibration_of_channels(p->calibration, edge_into(&p->edges, l->node, 0), l->inputs, 0);
}

/* A few columns of a transformer's tokens are many times larger than the rest, which would then get
 * only a few levels. So each column passes a part of its size on to the weights. */
static float *even_out(const watch *w, region *memory) {
    const double part = 0.7;
    double mean = 0;
    for (size_t i = 0; i < w->count; i++)
        mean += sqrt(w->channels[i].power) / (double)w->count;
    if (mean <= 0) return NULL;
    float *gains = REGION_NEW(memory, float, w->count);
    /* A column that the samples left small may not always be. */
    for (size_t i = 0; i < w->count; i++)
        gains[i] = (float)pow(mean / MAX(sqrt(w->channels[i].power), mean / 2), part);
    return gains;
}

/* After an activation few values are negative, so those get fewer of the levels. */
static uint8_t zero_for(const watch *w) {
    enum { LEAST_LEVELS = 16 };
    double below = 0, above = 0;
    for (size_t i = 0; w && i < w->count; i++) {
        below += MAX(-w->channels[i].least, 0);
        above += MAX(w->channels[i].most, 0);
    }
    if (below >= above / 2) return MIDDLE_UINT8;
    return (uint8_t)MAX(UINT8_MAX * below / (below + above), LEAST_LEVELS);
}

static tokens round_tokens(draft *d, const char *values, const watch *w, bool may_even_out) {
    const int64_t last = -1;
    uint8_t zero = zero_for(w);
    tokens t = {.zero = draft_byte(d, zero)};
    if (w && may_even_out) t.gains = even_out(w, d->memory);
    if (t.gains) values = DRAFT_VALUE(d, "Mul", values, draft_floats(d, t.gains, w->count));
    const char *most = draft_reduce(d, "ReduceMax", values, &last, 1)->output[0];
    const char *least = draft_reduce(d, "ReduceMin", values, &last, 1)->output[0];
    const char *up = DRAFT_VALUE(d, "Mul", most, draft_float(d, 1 / (float)(UINT8_MAX - zero)));
    const char *down = DRAFT_VALUE(d, "Mul", least, draft_float(d, -1 / (float)zero));
    t.steps = DRAFT_VALUE(d, "Max", up, down, draft_float(d, step_for(0)));
    const char *scaled = DRAFT_VALUE(d, "Div", values, t.steps);
    t.levels = DRAFT_VALUE(d, "QuantizeLinear", scaled, draft_float(d, 1), t.zero);
    return t;
}

/* Unsigned weights could not saturate, but ONNX Runtime uses VNNI only for signed ones. */
VECTORISED static void round_columns(const layer *l, const float *gains, float *restrict steps,
                                     int8_t *restrict levels) {
    const float *values = l->weights->values;
    size_t width = l->outputs;
    for (size_t k = 0; k < l->inputs; k += 2) {
        size_t next = MIN(k + 1, l->inputs - 1);
        float loss = gains ? 1 / gains[k] : 1;
        float next_loss = next == k ? 0 : gains ? 1 / gains[next] : 1;
        for (size_t n = 0; n < width; n++) {
            float first = values[k * width + n] * loss,
                  second = values[next * width + n] * next_loss;
            steps[n] = MAX(steps[n], step_for(peak_of_pair(first, second)));
        }
    }
    for (size_t k = 0; k < l->inputs; k++) {
        float loss = gains ? 1 / gains[k] : 1;
        for (size_t n = 0; n < width; n++)
            levels[k * width + n] = (int8_t)rounded(values[k * width + n] * loss / steps[n]);
    }
}

static onnx_node *multiply_tokens(products *all, const layer *l) {
    draft *d = all->draft;
    const edge *in = edge_into(&all->plan->edges, l->node, 0);
    tokens *t = &all->tokens[in->id];
    /* Layers that share weights would each need a copy with their own gains. */
    if (t->columns != l->inputs)
        *t = round_tokens(d, in->name, input_of(all->plan, l), !l->weights->is_shared);
    t->columns = l->inputs;

    size_t count = l->weights->count;
    float *steps = REGION_NEW(d->memory, float, l->outputs);
    int8_t *levels = REGION_NEW(d->memory, int8_t, count);
    round_columns(l, t->gains, steps, levels);
    const char *matrix = draft_tensor(d, ONNX_INT8, l->weights->dims, 2, levels, count);
    onnx_node *product = DRAFT_NODE(d, "MatMulIntegerToFloat", t->levels, matrix, draft_float(d, 1),
                                    draft_floats(d, steps, l->outputs), t->zero);
    draft_mark_extension(d, product);
    return DRAFT_NODE(d, "Mul", product->output[0], t->steps);
}

/* Rounds `count` values that lie `stride` apart, around `zero`, and yields their step. */
static float round_run(const float *values, size_t count, size_t stride, int zero, uint8_t *out) {
    float peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = MAX(peak, fabsf(values[i * stride]));
    float step = step_for(peak);
    for (size_t i = 0; i < count; i++)
        out[i] = (uint8_t)(zero + rounded(values[i * stride] / step));
    return step;
}

static size_t block_size(const layer *l) {
    size_t size = LARGEST_BLOCK;
    while (size > SMALLEST_BLOCK && l->inputs % size != 0)
        size /= 2;
    return size;
}

static onnx_node *multiply_blocks(draft *d, const layer *l) {
    enum { INT8_ACTIVATIONS = 4 };
    size_t size = block_size(l), blocks = (l->inputs + size - 1) / size;
    size_t count = l->outputs * blocks;
    float *steps = REGION_NEW(d->memory, float, count);
    uint8_t *levels = memset(region_alloc(d->memory, count, size), MIDDLE_UINT8, count * size);
    for (size_t b = 0; b < blocks; b++)
        for (size_t n = 0; n < l->outputs; n++)
            steps[n * blocks + b] = round_run(l->weights->values + b * size * l->outputs + n,
                                              MIN(size, l->inputs - b * size), l->outputs,
                                              MIDDLE_UINT8, levels + (n * blocks + b) * size);
    int64_t dims[] = {(int64_t)l->outputs, (int64_t)blocks, (int64_t)size};
    const char *matrix = draft_tensor(d, ONNX_UINT8, dims, 3, levels, count * size);
    const char *scales = draft_tensor(d, ONNX_FLOAT, dims, 2, steps, count * sizeof *steps);
    onnx_node *node = DRAFT_NODE(d, "MatMulNBits", l->node->input[0], matrix, scales);
    draft_mark_extension(d, node);
    draft_set_int(d, node, "K", (int64_t)l->inputs);
    draft_set_int(d, node, "N", (int64_t)l->outputs);
    draft_set_int(d, node, "bits", 8);
    draft_set_int(d, node, "block_size", (int64_t)size);
    draft_set_int(d, node, "accuracy_level", INT8_ACTIVATIONS);
    return node;
}

/* What a Gemm does beside multiplying. */
static onnx_node *finish_gemm(draft *d, const onnx_node *gemm, onnx_node *product) {
    float alpha = node_float(gemm, "alpha", 1), beta = node_float(gemm, "beta", 1);
    const char *bias = node_input(gemm, 2);
    if (alpha != 1) product = DRAFT_NODE(d, "Mul", product->output[0], draft_float(d, alpha));
    if (!*bias || beta == 0) return product;
    if (beta != 1) bias = DRAFT_VALUE(d, "Mul", bias, draft_float(d, beta));
    return DRAFT_NODE(d, "Add", product->output[0], bias);
}

static onnx_node *look_up(draft *d, const layer *l) {
    const weights *w = l->weights;
    float *steps = REGION_NEW(d->memory, float, l->inputs);
    uint8_t *levels = REGION_NEW(d->memory, uint8_t, w->count);
    for (size_t i = 0; i < l->inputs; i++)
        steps[i] = round_run(w->values + i * l->outputs, l->outputs, 1, 0, levels + i * l->outputs);
    const char *table = draft_tensor(d, ONNX_INT8, w->dims, 2, levels, w->count);
    const char *scales = draft_tensor(d, ONNX_FLOAT, (int64_t[]){w->dims[0], 1}, 2, steps,
                                      l->inputs * sizeof *steps);
    const char *rows = DRAFT_VALUE(d, "Gather", table, l->node->input[1]);
    const char *row_steps = DRAFT_VALUE(d, "Gather", scales, l->node->input[1]);
    rows = draft_cast(d, rows, ONNX_FLOAT)->output[0];
    return DRAFT_NODE(d, "Mul", rows, row_steps);
}

bool products_rewrite(products *all, const onnx_node *node) {
    const layer *l = plan_layer(all->plan, node);
    if (!l || l->method == METHOD_STATIC) return false;
    onnx_node *last = l->method == METHOD_PER_TOKEN ? multiply_tokens(all, l)
                      : l->method == METHOD_BLOCKS  ? multiply_blocks(all->draft, l)
                                                    : look_up(all->draft, l);
    if (node_is(node, "Gemm")) last = finish_gemm(all->draft, node, last);
    last->output[0] = node->output[0];
    return true;
}

/* It takes each token to be as large as the largest, so it errs on the high side. */
double product_noise(const plan *p, const layer *l, layer_method method) {
    const watch *w = l->kind == LAYER_PRODUCT
                         ? input_of(p, l)
                         : calibration_of(p->calibration, edge_from(&p->edges, l->node));
    if (!w) return 0;
    size_t size = method == METHOD_BLOCKS ? block_size(l) : w->count;
    double noise = 0, power = 0;
    for (size_t first = 0; first < w->count; first += size) {
        size_t end = MIN(first + size, w->count);
        float peak = 0;
        for (size_t i = first; i < end; i++) {
            peak = MAX(peak, MAX(-w->channels[i].least, w->channels[i].most));
            power += w->channels[i].power;
        }
        noise += rounding_noise(step_for(peak)) * (double)(end - first);
    }
    return noise / (noise + power);
}
