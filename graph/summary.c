#include "graph/summary.h"

#include <stdio.h>

#include "graph/constant.h"
#include "graph/missing_values.h"
#include "graph/node.h"

/* ONNX has some 200 operators. The other limits bound how often the nodes are searched. */
enum { MOST_TYPES = 256, MOST_OUTPUTS = 16, MOST_STEPS = 24, ENDING_LENGTH = 4, LONGEST_TYPE = 64 };

/* Each gives the values of its first input, in another place, size or type. */
#define MOVERS                                                                                     \
    "Cast DequantizeLinear Dropout Expand Flatten Gather Identity Pad QuantizeLinear Reshape "     \
    "Resize Slice Squeeze Transpose Unsqueeze Upsample"
#define ARITHMETIC "Add Div Mul Sub"

static bool strides(const onnx_node *node, const onnx_attribute *a) {
    return strcmp(a->name, "strides") == 0 && a->n_ints > 0 && a->ints[0] > 1 &&
           !node_is_among(node, "ConvTranspose");
}

static void note_types(onnx_node *const *nodes, size_t count, operator_summary *out) {
    pair_list *types = &out->types;
    for (size_t i = 0; i < count && types->count < MOST_TYPES; i++) {
        if (strlen(nodes[i]->op_type) <= LONGEST_TYPE) pairs_suggest(types, nodes[i]->op_type, "");
        for (size_t k = 0; k < nodes[i]->n_attribute; k++) {
            const onnx_graph *g = nodes[i]->attribute[k]->g;
            if (g) note_types(g->node, g->n_node, out);
            out->has_strides |= strides(nodes[i], nodes[i]->attribute[k]);
        }
    }
}

/* Searches the nodes before `*place`, and moves that to the one found. NULL for a constant or an
 * input. */
static const onnx_node *find_producer(const onnx_graph *g, const char *name, size_t *place) {
    for (size_t i = *place; *name && i-- > 0;)
        for (size_t k = 0; k < g->node[i]->n_output; k++) {
            if (strcmp(g->node[i]->output[k], name) != 0) continue;
            *place = i;
            return node_is_among(g->node[i], "Constant") ? NULL : g->node[i];
        }
    return NULL;
}

/* The node that computed what `node`, which lies at `*place`, works on. */
static const onnx_node *step_back(const onnx_graph *g, const onnx_node *node, size_t *place) {
    size_t other_place = *place;
    const onnx_node *first = node->n_input > 0 ? find_producer(g, node->input[0], place) : NULL;
    if (node->n_input < 2 || !node_is_among(node, ARITHMETIC " Concat")) return first;
    const onnx_node *second = find_producer(g, node->input[1], &other_place);
    if (!first) *place = other_place;
    return first && second ? NULL : first ? first : second;
}

static void note_factor(const onnx_graph *g, const onnx_node *product, const char *output,
                        pair_list *factors) {
    for (size_t i = 0; i < MIN(product->n_input, 2); i++) {
        const onnx_tensor *constant = constant_find(g, product->input[i]);
        char text[32];
        if (!constant) continue;
        snprintf(text, sizeof text, "%.9g", constant_number(constant));
        pairs_set(factors, bytes_of(output), bytes_of(text));
    }
}

/* graph/rewrite/ makes these of a MatMul, and the model should be taken for what it was. */
static const char *original_type(const onnx_graph *g, const onnx_node *node, size_t place) {
    if (node_is_among(node, "Mul") && node->n_input > 0) {
        const onnx_node *scaled = find_producer(g, node->input[0], &place);
        if (scaled && node_is_among(scaled, "MatMulIntegerToFloat")) return "MatMul";
    }
    return node_is_among(node, "MatMulNBits") ? "MatMul" : node->op_type;
}

static void note_ending(const onnx_graph *g, const char *output, operator_summary *out) {
    buffer ending = {0};
    size_t place = g->n_node, length = 0;
    const onnx_node *node = find_producer(g, output, &place);
    for (size_t step = 0; node && step < MOST_STEPS && length < ENDING_LENGTH; step++) {
        if (!node_is_among(node, MOVERS)) {
            if (length == 0 && node_is_among(node, "Mul"))
                note_factor(g, node, output, &out->factors);
            buffer_printf(&ending, "%.*s ", LONGEST_TYPE, original_type(g, node, place));
            length++;
        }
        node = step_back(g, node, &place);
    }
    pairs_set(&out->endings, bytes_of(output), buffer_view(&ending));
    buffer_free(&ending);
}

void graph_summarize(const onnx_model *model, operator_summary *out) {
    const onnx_graph *g = model->graph;
    note_types(g->node, g->n_node, out);
    for (size_t i = 0; i < model->n_functions; i++)
        note_types(model->functions[i]->node, model->functions[i]->n_node, out);
    /* What a function does with its inputs is not followed. */
    if (model->n_functions == 0) find_unimputed_inputs(model, out);
    for (size_t i = 0; i < MIN(g->n_output, MOST_OUTPUTS); i++)
        note_ending(g, g->output[i]->name, out);
}
