#include "graph/missing_values.h"

#include <search.h>

#include "graph/constant.h"
#include "graph/node.h"

/* Beyond this the list is slow to build, and most of them are weights. */
enum { MOST_INPUTS = 4096 };
/* Of one matrix. A ColumnTransformer has one for each transformer. */
enum { MOST_SELECTIONS = 64 };

/* A set of names, which it borrows, is a tree of <search.h>. */
static int compare(const void *a, const void *b) {
    return strcmp(a, b);
}

static void borrowed(void *name) {
    (void)name;
}

static bool has(void *const *set, const char *name) {
    return tfind(name, set, compare);
}

/* skl2onnx leaves out which way scikit-learn's trees send a missing value, and says "false" at
 * every node. XGBoost's trees may mean that, and are known by their BRANCH_LT. */
static bool lost_missing_branches(const onnx_model *model, const onnx_node *node) {
    if (!node_is_among(node, "TreeEnsembleClassifier TreeEnsembleRegressor") ||
        strcmp(model->producer_name, "skl2onnx") != 0)
        return false;
    const onnx_attribute *ways = node_attribute(node, "nodes_missing_value_tracks_true");
    const onnx_attribute *modes = node_attribute(node, "nodes_modes");
    for (size_t i = 0; ways && i < ways->n_ints; i++)
        if (ways->ints[i]) return false;
    for (size_t i = 0; modes && i < modes->n_strings; i++)
        if (bytes_are((bytes){(const char *)modes->strings[i].data, modes->strings[i].len},
                      "BRANCH_LT"))
            return false;
    return true;
}

/* It makes some answer of NaN, and so nothing after it can look for one. */
static bool hides_nan(const onnx_model *model, const onnx_node *node) {
    return node_is_among(node, "ArgMax ArgMin TopK") || lost_missing_branches(model, node);
}

static bool looks_for_nan(const onnx_node *node) {
    return node_is_among(node, "Imputer IsNaN Equal LabelEncoder " TREE_OPERATORS);
}

/* A branch or a loop may use any name from around it. */
static void add_inputs(void **set, const onnx_node *node) {
    for (size_t i = 0; i < node->n_input; i++)
        tsearch(node->input[i], set, compare);
    for (size_t k = 0; k < node->n_attribute; k++) {
        const onnx_graph *inner = node->attribute[k]->g;
        for (size_t i = 0; inner && i < inner->n_node; i++)
            add_inputs(set, inner->node[i]);
    }
}

static bool makes_any(const onnx_node *node, void *const *set) {
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i] && has(set, node->output[i])) return true;
    return false;
}

/* What some nodes pick of a matrix. */
typedef struct selection {
    column_set columns;
    size_t nodes;
    bool is_unknown;
} selection;

static void select_columns(selection *s, const onnx_graph *g, const onnx_node *node) {
    size_t count = 0;
    const int64_t *places = NULL;
    if (++s->nodes <= MOST_SELECTIONS && node->n_input == 2 &&
        node_is_among(node, "ArrayFeatureExtractor"))
        places = constant_integers(constant_find(g, node->input[1]), &count);
    column_set_list(&s->columns, places, count);
    /* A long list of indices is not in the outline, and so looks empty. */
    s->is_unknown |= count == 0;
}

/* A ColumnTransformer sends some columns of a matrix to an imputer, and others past it. */
static void find_bare_columns(const onnx_graph *g, const char *input, void *const *used,
                              void *const *imputed, operator_summary *out) {
    selection bare = {0}, filled = {.columns.is_inverted = true};
    for (size_t i = 0; i < g->n_node; i++) {
        const onnx_node *node = g->node[i];
        if (node->n_input > 0 && strcmp(node->input[0], input) == 0 &&
            node_is_among(node, "ArrayFeatureExtractor Gather Slice") && makes_any(node, used))
            select_columns(makes_any(node, imputed) ? &filled : &bare, g, node);
    }
    if (bare.nodes > 0)
        operators_add_unimputed(out, input, bare.is_unknown ? filled.columns : bare.columns);
    column_set_free(bare.is_unknown ? &bare.columns : &filled.columns);
}

void find_unimputed_inputs(const onnx_model *model, operator_summary *out) {
    const onnx_graph *g = model->graph;
    void *used = NULL, *imputed = NULL;
    bool can_hide = false;
    if (g->n_input > MOST_INPUTS) return;
    for (size_t i = 0; i < g->n_output; i++)
        tsearch(g->output[i]->name, &used, compare);
    for (size_t i = g->n_node; i-- > 0;) {
        const onnx_node *node = g->node[i];
        if (makes_any(node, &used)) add_inputs(&used, node);
        if (hides_nan(model, node))
            can_hide = true;
        else if (looks_for_nan(node) || makes_any(node, &imputed))
            add_inputs(&imputed, node);
    }
    for (size_t i = 0; i < g->n_input; i++) {
        const char *name = g->input[i]->name;
        if (!has(&used, name)) continue;
        if (!has(&imputed, name))
            operators_add_unimputed(out, name, every_column);
        else if (can_hide) /* elsewhere the scores show a NaN that got through */
            find_bare_columns(g, name, &used, &imputed, out);
    }
    tdestroy(used, borrowed);
    tdestroy(imputed, borrowed);
}
