#include "graph/missing_values.h"

#include <math.h>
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

static bool is_by_skl2onnx(const onnx_model *model) {
    return strcmp(model->producer_name, "skl2onnx") == 0;
}

/* skl2onnx leaves out which way scikit-learn's trees send a missing value, and says "false" at
 * every node. XGBoost's trees may mean that, and are known by their BRANCH_LT. */
static bool lost_missing_branches(const onnx_model *model, const onnx_node *node) {
    if (!node_is_among(node, "TreeEnsembleClassifier TreeEnsembleRegressor") ||
        !is_by_skl2onnx(model))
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

/* It makes some answer of NaN, and so nothing after it can look for one. Other exporters' trees
 * may compare a value and look for NaN beside that; skl2onnx's PowerTransformer makes it 0. */
static bool hides_nan(const onnx_model *model, const onnx_node *node) {
    return node_is_among(node, "ArgMax ArgMin TopK") || lost_missing_branches(model, node) ||
           (is_by_skl2onnx(model) && node_is_among(node, "Less Greater"));
}

static bool looks_for_nan(const onnx_node *node) {
    if (node_is_among(node, "Imputer")) return isnan(node_float(node, "replaced_value_float", 0));
    return node_is_among(node, "IsNaN Equal LabelEncoder " TREE_OPERATORS);
}

/* NaN anywhere in its inputs is sure to be in its output. */
static bool passes_nan(const onnx_node *node) {
    return node_is_among(node,
                         "Identity Cast Concat Reshape Flatten Scaler Imputer Add Sub Mul Div "
                         "Sum MatMul Gemm") &&
           !looks_for_nan(node);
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

/* The names in a graph, by what becomes of NaN in them. One name may go several ways. */
typedef struct fates {
    void *used;    /* it leads to an output */
    void *imputed; /* to a node that looks for NaN */
    void *hidden;  /* past all of those, to one that hides it */
} fates;

static void trace_back(const onnx_model *model, const onnx_node *node, fates *f) {
    if (!makes_any(node, &f->used)) return;
    add_inputs(&f->used, node);
    bool hides = hides_nan(model, node);
    if (hides || (passes_nan(node) && makes_any(node, &f->hidden))) add_inputs(&f->hidden, node);
    if (!hides && (looks_for_nan(node) || makes_any(node, &f->imputed)))
        add_inputs(&f->imputed, node);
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
static void find_bare_columns(const onnx_graph *g, const char *input, const fates *f,
                              operator_summary *out) {
    selection bare = {0}, filled = {.columns.is_inverted = true};
    for (size_t i = 0; i < g->n_node; i++) {
        const onnx_node *node = g->node[i];
        if (node->n_input > 0 && strcmp(node->input[0], input) == 0 &&
            node_is_among(node, "ArrayFeatureExtractor Gather Slice") &&
            makes_any(node, &f->used)) {
            bool is_filled = makes_any(node, &f->imputed) && !makes_any(node, &f->hidden);
            select_columns(is_filled ? &filled : &bare, g, node);
        }
    }
    if (bare.nodes > 0)
        operators_add_unimputed(out, input, bare.is_unknown ? filled.columns : bare.columns);
    column_set_free(bare.is_unknown ? &bare.columns : &filled.columns);
}

void find_unimputed_inputs(const onnx_model *model, operator_summary *out) {
    const onnx_graph *g = model->graph;
    fates f = {0};
    if (g->n_input > MOST_INPUTS) return;
    for (size_t i = 0; i < g->n_output; i++)
        tsearch(g->output[i]->name, &f.used, compare);
    for (size_t i = g->n_node; i-- > 0;)
        trace_back(model, g->node[i], &f);
    for (size_t i = 0; i < g->n_input; i++) {
        const char *name = g->input[i]->name;
        if (!has(&f.used, name)) continue;
        if (!has(&f.imputed, name) || has(&f.hidden, name))
            operators_add_unimputed(out, name, every_column);
        else if (f.hidden) /* elsewhere the scores show a NaN that got through */
            find_bare_columns(g, name, &f, out);
    }
    tdestroy(f.used, borrowed);
    tdestroy(f.imputed, borrowed);
    tdestroy(f.hidden, borrowed);
}
