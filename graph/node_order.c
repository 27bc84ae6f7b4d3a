/* A depth-first search with a stack of its own, since a chain of nodes can be very long. */
#include "graph/node_order.h"

#include <stdlib.h>

#include "base/buffer.h"

typedef struct producer {
    const char *name;
    size_t node;
} producer;

typedef enum progress { UNSEEN, WAITING, PLACED } progress;

typedef struct search {
    producer *producers; /* sorted by name */
    size_t producer_count;
    progress *progress; /* of each node */
    buffer stack;       /* of nodes' indices */
} search;

static int by_name(const void *a, const void *b) {
    return strcmp(((const producer *)a)->name, ((const producer *)b)->name);
}

static void list_producers(search *s, onnx_node **nodes, size_t count) {
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += nodes[i]->n_output;
    s->producers = xcalloc(room, sizeof *s->producers);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < nodes[i]->n_output; k++)
            if (*nodes[i]->output[k])
                s->producers[s->producer_count++] = (producer){nodes[i]->output[k], i};
    qsort(s->producers, s->producer_count, sizeof *s->producers, by_name);
}

static void push_producer(search *s, const char *name) {
    const producer *p =
        bsearch(&(producer){.name = name}, s->producers, s->producer_count, sizeof *p, by_name);
    if (p && s->progress[p->node] == UNSEEN) buffer_append(&s->stack, &p->node, sizeof p->node);
}

/* A subgraph uses the values around it without listing them as its node's inputs. */
static void push_needs(search *s, const onnx_node *node) {
    for (size_t i = 0; i < node->n_input; i++)
        push_producer(s, node->input[i]);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const onnx_graph *g = node->attribute[i]->g;
        for (size_t k = 0; g && k < g->n_node; k++)
            push_needs(s, g->node[k]);
        for (size_t k = 0; g && k < g->n_output; k++)
            push_producer(s, g->output[k]->name);
    }
}

static void sort(onnx_node **nodes, size_t count) {
    search s = {.progress = xcalloc(count, sizeof *s.progress)};
    list_producers(&s, nodes, count);
    onnx_node **sorted = (onnx_node **)xcalloc(count, sizeof(onnx_node *));
    for (size_t first = 0, placed = 0; first < count; first++) {
        buffer_append(&s.stack, &first, sizeof first);
        while (s.stack.size > 0) {
            size_t top;
            memcpy(&top, s.stack.data + s.stack.size - sizeof top, sizeof top);
            if (s.progress[top] == UNSEEN) {
                s.progress[top] = WAITING;
                push_needs(&s, nodes[top]);
                continue;
            }
            if (s.progress[top] == WAITING) sorted[placed++] = nodes[top];
            s.progress[top] = PLACED;
            s.stack.size -= sizeof top;
        }
    }
    for (size_t i = 0; i < count; i++)
        nodes[i] = sorted[i];
    free((void *)sorted);
    free(s.producers);
    free(s.progress);
    buffer_free(&s.stack);
}

static void sort_with_subgraphs(onnx_node **nodes, size_t count) {
    sort(nodes, count);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < nodes[i]->n_attribute; k++) {
            onnx_graph *g = nodes[i]->attribute[k]->g;
            if (g) sort_with_subgraphs(g->node, g->n_node);
        }
}

void nodes_put_in_order(onnx_model *model) {
    sort_with_subgraphs(model->graph->node, model->graph->n_node);
    for (size_t i = 0; i < model->n_functions; i++)
        sort_with_subgraphs(model->functions[i]->node, model->functions[i]->n_node);
}
