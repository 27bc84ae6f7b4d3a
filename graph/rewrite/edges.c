#include "graph/rewrite/edges.h"

#include <stdlib.h>

#include "graph/onnx.h"

static int by_name(const void *a, const void *b) {
    return strcmp(((const edge *)a)->name, ((const edge *)b)->name);
}

edge *edge_named(const edges *e, const char *name) {
    edge *found = bsearch(&(edge){.name = name}, e->all, e->count, sizeof *e->all, by_name);
    return found ? found : e->all;
}

static void list(buffer *found, edge one) {
    if (*one.name) buffer_append(found, &one, sizeof one);
}

static void list_all(const onnx_graph *g, buffer *found) {
    buffer_append(found, &(edge){.name = ""}, sizeof(edge));
    for (size_t i = 0; i < g->n_input; i++)
        list(found, (edge){.name = g->input[i]->name, .is_input = true});
    for (size_t i = 0; i < g->n_initializer; i++)
        list(found, (edge){.name = g->initializer[i]->name, .initializer = g->initializer[i]});
    for (size_t i = 0; i < g->n_sparse_initializer; i++) {
        const onnx_tensor *values = g->sparse_initializer[i]->values;
        if (values) list(found, (edge){.name = values->name});
    }
    for (size_t i = 0; i < g->n_node; i++)
        for (size_t k = 0; k < g->node[i]->n_output; k++)
            list(found, (edge){.name = g->node[i]->output[k], .producer = g->node[i]});
}

/* Only an input and its default may share a name. */
static bool merge_namesakes(edges *e, error *err) {
    size_t kept = 1;
    for (const edge *next = e->all + 1; next < e->all + e->count; next++) {
        edge *last = &e->all[kept - 1];
        if (by_name(last, next) != 0) {
            e->all[kept] = *next;
            e->all[kept].id = kept;
            kept++;
            continue;
        }
        if (last->producer || next->producer || (last->initializer && next->initializer))
            return error_set(err, ERR_UNSUPPORTED, "its graph makes '%.100s' twice", next->name);
        last->is_input |= next->is_input;
        if (next->initializer) last->initializer = next->initializer;
    }
    e->count = kept;
    return true;
}

static void count_read(edges *e, const char *name, const onnx_node *reader) {
    edge *read = edge_named(e, name);
    if (read->id > 0 && read->reads++ == 0) read->first_reader = reader;
}

/* A subgraph reads the values around it without listing them as its node's inputs. */
static bool count_subgraph_reads(ProtobufCMessage *message, void *e) {
    const onnx_graph *g = (const onnx_graph *)message;
    for (size_t i = 0; i < g->n_node; i++)
        for (size_t k = 0; k < g->node[i]->n_input; k++)
            count_read(e, g->node[i]->input[k], NULL);
    for (size_t i = 0; i < g->n_output; i++)
        count_read(e, g->output[i]->name, NULL);
    return true;
}

static void count_reads(edges *e, onnx_node *node) {
    for (size_t i = 0; i < node->n_input; i++)
        count_read(e, node->input[i], node);
    onnx_visit(&node->base, &onnx__graph__descriptor, count_subgraph_reads, e);
}

/* With no reads counted but those of the outputs. */
static bool index_names(edges *e, const onnx_graph *g, region *memory, error *err) {
    buffer found = {0};
    list_all(g, &found);
    *e = (edges){g, memory, region_copy(memory, found.data, found.size), found.size / sizeof(edge)};
    buffer_free(&found);
    qsort(e->all, e->count, sizeof *e->all, by_name);
    if (!merge_namesakes(e, err)) return false;
    for (size_t i = 0; i < g->n_output; i++)
        count_read(e, g->output[i]->name, NULL);
    return true;
}

bool edges_index(edges *out, const onnx_graph *g, region *memory, error *err) {
    if (!index_names(out, g, memory, err)) return false;
    bool *is_made = REGION_NEW(memory, bool, out->count);
    for (size_t i = 0; i < g->n_node; i++) {
        onnx_node *node = g->node[i];
        for (size_t k = 0; k < node->n_input; k++) {
            const edge *in = edge_into(out, node, k);
            if (in->producer ? !is_made[in->id] : in->id == 0 && *node->input[k])
                return error_set(err, ERR_UNSUPPORTED,
                                 "its node '%.100s' reads '%.100s', which nothing before it makes",
                                 node_label(node), node->input[k]);
        }
        for (size_t k = 0; k < node->n_output; k++)
            is_made[edge_named(out, node->output[k])->id] = true;
        count_reads(out, node);
    }
    return true;
}

static bool is_needed(const edges *e, const char *name) {
    const edge *found = edge_named(e, name);
    return found->reads > 0 || found->is_input;
}

bool edges_prune(onnx_graph *g, region *memory, error *err) {
    edges e;
    if (!index_names(&e, g, memory, err)) return false;
    size_t first = g->n_node, kept = 0;
    for (size_t i = g->n_node; i-- > 0;) {
        bool is_live = false;
        for (size_t k = 0; k < g->node[i]->n_output; k++)
            is_live |= is_needed(&e, g->node[i]->output[k]);
        if (!is_live) continue;
        count_reads(&e, g->node[i]);
        g->node[--first] = g->node[i];
    }
    g->node += first;
    g->n_node -= first;

    for (size_t i = 0; i < g->n_initializer; i++)
        if (is_needed(&e, g->initializer[i]->name)) g->initializer[kept++] = g->initializer[i];
    g->n_initializer = kept;
    kept = 0;
    for (size_t i = 0; i < g->n_value_info; i++)
        if (is_needed(&e, g->value_info[i]->name)) g->value_info[kept++] = g->value_info[i];
    g->n_value_info = kept;
    return true;
}
