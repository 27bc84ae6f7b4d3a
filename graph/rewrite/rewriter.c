#include "graph/rewrite/rewriter.h"

#include <assert.h>
#include <stdlib.h>

#include "graph/onnx.h"
#include "graph/rewrite/convolutions.h"
#include "graph/rewrite/halves.h"
#include "graph/rewrite/model_file.h"
#include "graph/rewrite/preparation.h"
#include "graph/rewrite/products.h"

/* Below these, finding the scales costs more than INT8 saves. */
enum { LEAST_PRODUCT_SIDE = 16, LEAST_TABLE_ROWS = 1024 };
/* Sums of more products than this could pass 32 bits. */
enum { MOST_PRODUCT_INPUTS = INT32_MAX / (UINT8_MAX * INT8_MAX) };
/* Far past any healthy model's values, and far enough from FP32's end to compute scales. */
#define MOST_INT8_MAGNITUDE 1e15F

struct rewriter {
    precision to;
    region memory;
    workspace work;
    buffer notes;
    onnx_model *model;
    plan plan;
    calibration calibration;
    bool has_convolutions, has_overflowed;
    layer *layers;
    model_layer *listed; /* the same, as callers see them */
    size_t layer_count;
};

const char *layer_method_name(layer_method method) {
    static const char *const names[] = {
        [METHOD_FLOAT] = "float",   [METHOD_STATIC] = "static",   [METHOD_PER_TOKEN] = "per-token",
        [METHOD_BLOCKS] = "blocks", [METHOD_PER_ROW] = "per-row", [METHOD_FP16] = "fp16",
    };
    return names[method];
}

static void offer(model_layer *listed, layer_method method) {
    listed->methods[listed->method_count++] = method;
}

/* The head of a convolutional classifier takes little of its time, and tells its family. */
static bool is_head(const rewriter *r, const layer *l) {
    return r->has_convolutions && node_is(l->node, "Gemm") &&
           !edge_from(&r->plan.edges, l->node)->first_reader;
}

static void offer_int8(const rewriter *r, const layer *l, model_layer *listed) {
    if (l->weights->peak > MOST_INT8_MAGNITUDE || (l->bias && l->bias->peak > MOST_INT8_MAGNITUDE))
        return;
    if (l->kind == LAYER_CONVOLUTION) offer(listed, METHOD_STATIC);
    if (MIN(l->inputs, l->outputs) < LEAST_PRODUCT_SIDE) return;
    if (l->kind == LAYER_TABLE && l->inputs >= LEAST_TABLE_ROWS) offer(listed, METHOD_PER_ROW);
    if (l->kind != LAYER_PRODUCT || is_head(r, l)) return;
    if (l->inputs <= MOST_PRODUCT_INPUTS) offer(listed, METHOD_PER_TOKEN);
    offer(listed, METHOD_BLOCKS);
}

static void consider(rewriter *r, const onnx_node *node) {
    layer *l = &r->layers[r->layer_count];
    if (!layer_recognize(&r->plan.edges, node, l)) return;
    r->has_convolutions |= l->kind == LAYER_CONVOLUTION;
    model_layer listed = {.name = node_label(node), .op_type = node->op_type};
    if (r->to == PRECISION_INT8) offer_int8(r, l, &listed);
    if (r->to == PRECISION_FP16 && halves_suit(l->weights)) offer(&listed, METHOD_FP16);
    if (listed.method_count == 0) return;
    offer(&listed, METHOD_FLOAT);
    l->method = listed.methods[0];
    r->plan.layers[edge_from(&r->plan.edges, node)->id] = l;
    r->listed[r->layer_count++] = listed;
}

static bool is_wide(ProtobufCMessage *message, void *unused) {
    (void)unused;
    int type = ((const onnx_tensor *)message)->data_type;
    return type != ONNX_FLOAT16 && type != ONNX_BFLOAT16;
}

static bool explain_lack(rewriter *r, error *err) {
    if (!onnx_visit(&r->model->base, &onnx__tensor__descriptor, is_wide, NULL))
        return error_set(err, ERR_UNSUPPORTED,
                         "its weights are 16-bit already; start from the FP32 model");
    return error_set(err, ERR_UNSUPPORTED,
                     "it has nothing to rewrite: no convolution or matrix product%s with FP32 "
                     "weights, outside subgraphs and functions",
                     r->to == PRECISION_INT8 ? " of at least 16 by 16" : "");
}

static bool find_layers(rewriter *r, error *err) {
    const onnx_graph *g = r->model->graph;
    plan *p = &r->plan;
    if (!edges_index(&p->edges, g, &r->memory, err)) return false;
    p->layers = REGION_NEW(&r->memory, layer *, p->edges.count);
    r->layers = REGION_NEW(&r->memory, layer, g->n_node);
    r->listed = REGION_NEW(&r->memory, model_layer, g->n_node);
    for (size_t i = 0; i < g->n_node; i++)
        consider(r, g->node[i]);
    return r->layer_count > 0 || explain_lack(r, err);
}

static void choose_watches(rewriter *r) {
    r->calibration = calibration_begin(&r->plan.edges);
    r->plan.calibration = &r->calibration;
    if (r->to == PRECISION_INT8)
        convolutions_watch(&r->plan);
    else
        halves_watch(&r->plan);
    for (const layer *l = r->layers; l < r->layers + r->layer_count; l++) {
        if (l->method == METHOD_FP16 || l->method == METHOD_PER_ROW)
            calibration_watch(&r->calibration, edge_from(&r->plan.edges, l->node), 1, 0);
        else if (l->kind == LAYER_PRODUCT)
            calibration_watch(&r->calibration, edge_into(&r->plan.edges, l->node, 0), l->inputs, 0);
    }
}

rewriter *rewriter_open(const char *path, precision to, error *err) {
    rewriter *r = xcalloc(1, sizeof *r);
    r->to = to;
    r->work.memory = &r->memory;
    r->model = prepare_model(&r->work, path, to, &r->notes, err);
    if (!r->model || !find_layers(r, err)) {
        rewriter_close(r);
        return NULL;
    }
    choose_watches(r);
    buffer_text(&r->notes);
    return r;
}

void rewriter_close(rewriter *r) {
    if (!r) return;
    region_free(&r->memory);
    buffer_free(&r->notes);
    free(r);
}

const model_layer *rewriter_layers(const rewriter *r, size_t *count) {
    *count = r->layer_count;
    return r->listed;
}

const char *rewriter_notes(const rewriter *r) {
    return r->notes.data;
}

bool rewriter_write_probe(rewriter *r, const char *path, error *err) {
    region memory = {0};
    workspace work = {&memory, r->work.names_made};
    draft d = draft_begin(&work, r->model, r->model->graph);
    const onnx_model *probe = calibration_probe(&r->calibration, &d, PROBE_OUTPUT, err);
    bool ok = probe && model_file_write(probe, path, ONNX_MOST_BYTES, err);
    region_free(&memory);
    return ok;
}

bool rewriter_observe(rewriter *r, const float *statistics, size_t count, error *err) {
    if (count != r->calibration.statistics)
        return error_set(err, ERR_INTERNAL, "the probe gave %zu numbers instead of %zu", count,
                         r->calibration.statistics);
    const edge *large =
        calibration_observe(&r->calibration, statistics,
                            r->to == PRECISION_FP16 ? MOST_SAFE_HALF : MOST_INT8_MAGNITUDE);
    if (large && r->to == PRECISION_INT8)
        return error_set(err, ERR_INVALID,
                         "the model's value '%.100s' is NaN, infinite or vast, which INT8 cannot "
                         "hold",
                         large->name);
    if (large && !r->has_overflowed) {
        buffer_puts(&r->notes, "Some values come near the largest that FP16 holds, so the nodes "
                               "around them stay in FP32.\n");
        buffer_text(&r->notes);
        r->has_overflowed = true;
    }
    return true;
}

double rewriter_noise(const rewriter *r, size_t which, layer_method method) {
    const layer *l = &r->layers[which];
    switch (method) {
        case METHOD_FLOAT: return 0;
        case METHOD_STATIC: return convolution_noise(&r->plan, l);
        case METHOD_FP16: return half_noise(&r->plan, l);
        default: return product_noise(&r->plan, l, method);
    }
}

static bool is_offered(const model_layer *listed, layer_method method) {
    for (size_t i = 0; i < listed->method_count; i++)
        if (listed->methods[i] == method) return true;
    return false;
}

static bool rewrite_to_int8(const plan *p, draft *d, error *err) {
    convolutions *c = convolutions_begin(p, d, err);
    products *all = products_begin(p, d);
    for (size_t i = 0; c && i < p->edges.graph->n_node; i++) {
        const onnx_node *node = p->edges.graph->node[i];
        if (!convolutions_rewrite(c, node) && !products_rewrite(all, node)) draft_keep(d, node);
    }
    return c;
}

bool rewriter_write(rewriter *r, const layer_method *methods, const char *path, error *err) {
    for (size_t i = 0; i < r->layer_count; i++) {
        assert(is_offered(&r->listed[i], methods[i]));
        r->layers[i].method = methods[i];
    }
    region memory = {0};
    workspace work = {&memory, r->work.names_made};
    draft d = draft_begin(&work, r->model, r->model->graph);
    if (r->to == PRECISION_FP16) halves_rewrite(&r->plan, &d);
    bool ok = r->to == PRECISION_FP16 || rewrite_to_int8(&r->plan, &d, err);
    const onnx_model *copy = draft_end(&d, err);
    ok = ok && copy && model_file_write(copy, path, ONNX_MOST_BYTES, err);
    region_free(&memory);
    return ok;
}
