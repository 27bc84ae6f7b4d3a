#include "graph/missing_values.h"

#include <inttypes.h>
#include <search.h>

#include "base/operator_summary.h"
#include "base/text.h"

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
    for (size_t k = 0; k < node->n_attribute; k++) {
        const onnx_attribute *a = node->attribute[k];
        if (strcmp(a->name, "nodes_missing_value_tracks_true") == 0)
            for (size_t i = 0; i < a->n_ints; i++)
                if (a->ints[i]) return false;
        if (strcmp(a->name, "nodes_modes") == 0)
            for (size_t i = 0; i < a->n_strings; i++)
                if (bytes_are((bytes){(const char *)a->strings[i].data, a->strings[i].len},
                              "BRANCH_LT"))
                    return false;
    }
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

/* Some columns of a matrix. */
typedef struct selection {
    buffer places; /* each with a blank on both sides */
    size_t count;  /* of nodes */
    bool is_unknown;
} selection;

/* A long list of indices is not in the outline. */
static bool put_indices(const onnx_graph *g, const char *name, buffer *out) {
    for (size_t k = 0; k < g->n_initializer; k++) {
        const onnx_tensor *t = g->initializer[k];
        if (t->data_type != ONNX_INT64 || strcmp(t->name, name) != 0) continue;
        size_t raw_count = t->raw_data.len / sizeof(int64_t);
        for (size_t i = 0; i < t->n_int64_data; i++)
            buffer_printf(out, " %" PRId64 " ", t->int64_data[i]);
        for (size_t i = 0; i < raw_count; i++) {
            int64_t index;
            memcpy(&index, t->raw_data.data + i * sizeof index, sizeof index);
            buffer_printf(out, " %" PRId64 " ", index);
        }
        return t->n_int64_data + raw_count > 0;
    }
    return false;
}

static void select_columns(selection *s, const onnx_graph *g, const onnx_node *node) {
    s->is_unknown |= ++s->count > MOST_SELECTIONS || node->n_input != 2 ||
                     !node_is_among(node, "ArrayFeatureExtractor") ||
                     !put_indices(g, node->input[1], &s->places);
}

/* A ColumnTransformer sends some columns of a matrix to an imputer, and others past it. */
static void find_bare_columns(const onnx_graph *g, const char *input, void *const *used,
                              void *const *imputed, pair_list *out) {
    selection bare = {0}, filled = {0};
    buffer_printf(&bare.places, UNIMPUTED_ONLY);
    buffer_printf(&filled.places, UNIMPUTED_BUT);
    for (size_t i = 0; i < g->n_node; i++) {
        const onnx_node *node = g->node[i];
        if (node->n_input > 0 && strcmp(node->input[0], input) == 0 &&
            node_is_among(node, "ArrayFeatureExtractor Gather Slice") && makes_any(node, used))
            select_columns(makes_any(node, imputed) ? &filled : &bare, g, node);
    }
    if (bare.count > 0)
        pairs_suggest(out, input, buffer_text(bare.is_unknown ? &filled.places : &bare.places));
    buffer_free(&bare.places);
    buffer_free(&filled.places);
}

void find_unimputed_inputs(const onnx_model *model, pair_list *out) {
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
            pairs_suggest(out, name, UNIMPUTED_BUT);
        else if (can_hide) /* elsewhere the scores show a NaN that got through */
            find_bare_columns(g, name, &used, &imputed, out);
    }
    tdestroy(used, borrowed);
    tdestroy(imputed, borrowed);
}
