#include "graph/rewrite/weights.h"

#include <math.h>

#include "base/half.h"
#include "base/vectorised.h"
#include "graph/constant.h"

#define REARRANGERS "Cast Identity Reshape Transpose Unsqueeze"
enum { MOST_STEPS = 8 };

static const onnx_tensor *stored_on(const edge *which) {
    if (which->initializer) return which->is_input ? NULL : which->initializer;
    if (!node_is(which->producer, "Constant")) return NULL;
    const onnx_attribute *value = node_attribute(which->producer, "value");
    return value ? value->t : NULL;
}

const onnx_tensor *weights_source(const edges *e, const edge *which) {
    for (int step = 0; step < MOST_STEPS && node_is(which->producer, REARRANGERS); step++)
        which = edge_into(e, which->producer, 0);
    return stored_on(which);
}

static bool set_shape(weights *w, const int64_t *dims, size_t rank) {
    if (rank > MOST_WEIGHT_AXES) return false;
    w->rank = rank;
    w->count = 1;
    for (size_t i = 0; i < rank; i++) {
        w->dims[i] = dims[i];
        if (dims[i] < 1 || __builtin_mul_overflow(w->count, dims[i], &w->count)) return false;
    }
    return true;
}

/* As integers, magnitudes keep their order, and NaN comes last. */
VECTORISED static float peak_of(const float *values, size_t count) {
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, float_to_bits(fabsf(values[i])));
    return float_from_bits(MIN(most, float_to_bits(INFINITY)));
}

static const float *widen(const onnx_tensor *t, size_t count, region *memory) {
    if (count != (t->has_raw_data ? t->raw_data.len / sizeof(uint16_t) : t->n_int32_data))
        return NULL;
    const uint16_t *raw = (const uint16_t *)t->raw_data.data;
    float *values = REGION_NEW(memory, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fp16_to_float(t->has_raw_data ? raw[i] : (uint16_t)t->int32_data[i]);
    return values;
}

/* Some models halve their files by storing FP16, which they cast to FP32 before any use. */
static bool read_stored(const onnx_tensor *t, bool is_cast, weights *w, region *memory) {
    if (!set_shape(w, t->dims, t->n_dims)) return false;
    if (t->data_type == ONNX_FLOAT16 && is_cast) w->values = widen(t, w->count, memory);
    if (t->data_type == ONNX_FLOAT &&
        w->count == (t->has_raw_data ? t->raw_data.len / sizeof(float) : t->n_float_data))
        w->values = t->has_raw_data ? (const float *)t->raw_data.data : t->float_data;
    if (w->values) w->peak = peak_of(w->values, w->count);
    return w->values;
}

const int64_t *integers_of(const edges *e, const onnx_node *node, const char *attribute,
                           size_t *count) {
    const onnx_attribute *a = node_attribute(node, attribute);
    if (!a) return constant_integers(stored_on(edge_into(e, node, 1)), count);
    *count = a->n_ints;
    return a->ints;
}

static bool reshape(weights *w, const int64_t *shape, size_t rank) {
    int64_t dims[MOST_WEIGHT_AXES], *open = NULL;
    size_t count = w->count;
    if (!shape || rank > MOST_WEIGHT_AXES) return false;
    for (size_t i = 0; i < rank; i++) {
        dims[i] = shape[i] == 0 && i < w->rank ? w->dims[i] : shape[i];
        if (dims[i] == -1 && !open) *(open = &dims[i]) = 1;
    }
    if (!set_shape(w, dims, rank)) return false;
    if (open) *open = (int64_t)(count / w->count);
    return set_shape(w, dims, rank) && w->count == count;
}

static bool unsqueeze(weights *w, const int64_t *axes, size_t count) {
    int64_t dims[MOST_WEIGHT_AXES] = {0}, rank = (int64_t)(w->rank + count);
    if (!axes || rank > MOST_WEIGHT_AXES) return false;
    for (size_t i = 0; i < count; i++) {
        if (axes[i] < -rank || axes[i] >= rank || dims[(axes[i] + rank) % rank]) return false;
        dims[(axes[i] + rank) % rank] = 1;
    }
    for (size_t axis = 0, old = 0; axis < (size_t)rank; axis++)
        if (!dims[axis]) dims[axis] = w->dims[old++];
    return set_shape(w, dims, (size_t)rank);
}

/* With no `order`, the axes are reversed. */
static bool transpose(weights *w, const onnx_attribute *order, region *memory) {
    const weights old = *w;
    size_t strides[MOST_WEIGHT_AXES], places[MOST_WEIGHT_AXES] = {0};
    bool is_taken[MOST_WEIGHT_AXES] = {0};
    if (order && order->n_ints != old.rank) return false;
    for (size_t axis = 0; axis < old.rank; axis++) {
        size_t from = order ? (size_t)order->ints[axis] : old.rank - 1 - axis;
        if (from >= old.rank || is_taken[from]) return false;
        is_taken[from] = true;
        w->dims[axis] = old.dims[from];
        for (strides[axis] = 1; ++from < old.rank;)
            strides[axis] *= (size_t)old.dims[from];
    }
    float *values = REGION_NEW(memory, float, old.count);
    for (size_t i = 0, from = 0; i < old.count; i++) {
        values[i] = old.values[from];
        for (size_t axis = old.rank; axis-- > 0;) {
            from += strides[axis];
            if (++places[axis] < (size_t)w->dims[axis]) break;
            from -= strides[axis] * places[axis];
            places[axis] = 0;
        }
    }
    w->values = values;
    return true;
}

static bool rearrange(const edges *e, const onnx_node *node, weights *w) {
    if (node_is(node, "Cast Identity")) return node_int(node, "to", ONNX_FLOAT) == ONNX_FLOAT;
    if (node_is(node, "Transpose")) return transpose(w, node_attribute(node, "perm"), e->memory);
    size_t count = 0;
    const int64_t *list = integers_of(e, node, "axes", &count);
    return node_is(node, "Reshape") ? reshape(w, list, count) : unsqueeze(w, list, count);
}

const weights *weights_of(const edges *e, edge *which) {
    const onnx_tensor *source = weights_source(e, which);
    if (!source || which->weights) return which->weights;
    weights w = {0};
    const onnx_node *node = which->producer;
    bool is_cast = node_is(node, "Cast") && node_int(node, "to", 0) == ONNX_FLOAT &&
                   source->data_type == ONNX_FLOAT16 && stored_on(edge_into(e, node, 0));
    if (is_cast || stored_on(which)) {
        if (!read_stored(source, is_cast, &w, e->memory)) return NULL;
    } else {
        const weights *before = weights_into(e, node, 0);
        if (!before) return NULL;
        w = *before;
        if (!rearrange(e, node, &w)) return NULL;
    }
    w.is_shared |= which->reads > 1;
    return which->weights = region_copy(e->memory, &w, sizeof w);
}

const weights *weights_transposed(const weights *matrix, region *memory) {
    weights *w = region_copy(memory, matrix, sizeof *matrix);
    transpose(w, NULL, memory);
    return w;
}
