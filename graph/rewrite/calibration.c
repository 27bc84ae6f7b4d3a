#include "graph/rewrite/calibration.h"

#include <math.h>

/* For each watch in turn, the probe gives each of these for all its channels. */
enum { LEAST, MOST, MEAN, POWER, STATISTICS };

calibration calibration_begin(const edges *e) {
    return (calibration){e, REGION_NEW(e->memory, watch *, e->count), 0};
}

void calibration_watch(calibration *c, const edge *which, size_t channels, size_t rank) {
    watch **w = &c->watches[which->id];
    if (*w && (*w)->count > 1) return;
    c->statistics += STATISTICS * (channels - (*w ? 1 : 0));
    *w = REGION_NEW(c->edges->memory, watch, 1);
    **w = (watch){which, channels > 1 ? rank : 0, channels,
                  .channels = REGION_NEW(c->edges->memory, channel, channels)};
}

static void summarize(draft *d, const watch *w, const char **lists) {
    const char *values = w->edge->name;
    int64_t *axes = REGION_NEW(d->memory, int64_t, w->rank + 1);
    size_t axis_count = w->count > 1 ? 1 : 0;
    for (size_t axis = 2; axis < w->rank; axis++)
        axes[axis_count++] = (int64_t)axis;
    if (w->count > 1 && w->rank == 0)
        values = DRAFT_VALUE(d, "Reshape", values,
                             draft_integers(d, (int64_t[]){-1, (int64_t)w->count}, 2));
    const char *squares = DRAFT_VALUE(d, "Mul", values, values);
    const char *row = draft_integers(d, (int64_t[]){1, (int64_t)w->count}, 2);
    for (int i = 0; i < STATISTICS; i++) {
        const char *op_type = i == LEAST ? "ReduceMin" : i == MOST ? "ReduceMax" : "ReduceMean";
        onnx_node *node = draft_reduce(d, op_type, i == POWER ? squares : values, axes, axis_count);
        lists[i] = DRAFT_VALUE(d, "Reshape", node->output[0], row);
    }
}

static onnx_value_info *declare_row(region *memory, const char *name, size_t length) {
    struct declaration {
        onnx_value_info info;
        Onnx__Type type;
        Onnx__TensorType tensor;
        onnx_shape shape;
        onnx_dimension dims[2], *dim[2];
    } *all = REGION_NEW(memory, struct declaration, 1);
    *all = (struct declaration){ONNX__VALUE_INFO__INIT, ONNX__TYPE__INIT, ONNX__TENSOR_TYPE__INIT,
                                .shape = ONNX__SHAPE__INIT};
    for (size_t i = 0; i < 2; i++) {
        onnx__dimension__init(all->dim[i] = &all->dims[i]);
        all->dims[i].has_dim_value = true;
        all->dims[i].dim_value = i == 0 ? 1 : (int64_t)length;
    }
    all->shape.dim = all->dim;
    all->shape.n_dim = 2;
    all->tensor.shape = &all->shape;
    all->tensor.has_elem_type = true;
    all->tensor.elem_type = ONNX_FLOAT;
    all->type.tensor_type = &all->tensor;
    all->info.type = &all->type;
    all->info.name = (char *)name;
    return &all->info;
}

onnx_model *calibration_probe(const calibration *c, draft *d, const char *output, error *err) {
    onnx_graph *g = region_copy(d->memory, d->old_graph, sizeof *g);
    g->output = REGION_NEW(d->memory, onnx_value_info *, 1);
    g->output[0] = declare_row(d->memory, output, c->statistics);
    g->n_output = 1;
    d->old_graph = g;
    for (size_t i = 0; i < g->n_node; i++)
        draft_keep(d, g->node[i]);

    const char **lists = REGION_NEW(d->memory, const char *, STATISTICS * c->edges->count);
    size_t count = 0;
    for (size_t id = 0; id < c->edges->count; id++) {
        if (!c->watches[id]) continue;
        summarize(d, c->watches[id], lists + count);
        count += STATISTICS;
    }
    onnx_node *all = draft_node(d, "Concat", lists, count);
    draft_set_int(d, all, "axis", 1);
    all->output[0] = (char *)output;
    return draft_end(d, err);
}

static void observe(watch *w, const float *statistics) {
    /* The least of no values is infinity. */
    if (statistics[LEAST * w->count] > statistics[MOST * w->count]) return;
    bool is_first = w->runs++ == 0;
    double share = 1 / (double)w->runs;
    float least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < w->count; i++) {
        channel *c = &w->channels[i];
        channel now = {statistics[LEAST * w->count + i], statistics[MOST * w->count + i],
                       statistics[MEAN * w->count + i], fabsf(statistics[POWER * w->count + i])};
        /* ReduceMin and ReduceMax may pass over a NaN. */
        if (!isfinite(now.least + now.most + now.mean + now.power))
            now = (channel){.least = -INFINITY, .most = INFINITY};
        c->least = is_first ? now.least : MIN(c->least, now.least);
        c->most = is_first ? now.most : MAX(c->most, now.most);
        c->mean += (now.mean - c->mean) * share;
        c->power += (now.power - c->power) * share;
        least = MIN(least, now.least);
        most = MAX(most, now.most);
    }
    w->least = is_first ? least : MIN(w->least, least);
    w->most = is_first ? most : MAX(w->most, most);
    w->usual_least += (least - w->usual_least) * share;
    w->usual_most += (most - w->usual_most) * share;
}

const edge *calibration_observe(calibration *c, const float *statistics, float limit) {
    const edge *first = NULL;
    for (size_t id = 0; id < c->edges->count; id++) {
        watch *w = c->watches[id];
        if (!w) continue;
        observe(w, statistics);
        statistics += STATISTICS * w->count;
        if (!first && MAX(-w->least, w->most) > limit) first = w->edge;
    }
    return first;
}

const watch *calibration_of(const calibration *c, const edge *which) {
    const watch *w = c->watches[which->id];
    return w && w->runs > 0 ? w : NULL;
}

const watch *calibration_of_channels(const calibration *c, const edge *which, size_t channels,
                                     size_t rank) {
    const watch *w = calibration_of(c, which);
    return w && w->count == channels && (w->rank == rank || channels == 1) ? w : NULL;
}
