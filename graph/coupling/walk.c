#include "graph/coupling/walk.h"

#include <stdlib.h>

#include "graph/coupling/operators.h"

/* That allows some 100,000 values over all walks, and so bounds the memory too. */
enum { MOST_WORK = 1 << 22, WORK_PER_VALUE = 32, MOST_DEPTH = 64, MOST_FORKS = 5 };

/* Where a node lies. */
typedef struct place {
    walk *walk;
    scope *names;
    const call *call;
    int64_t opset;
} place;

walk walk_first(const onnx_model *model) {
    return (walk){.model = model, .work_left = MOST_WORK};
}

/* Counts through the choices, with the last fork as the lowest digit. */
bool walk_next(walk *w) {
    unsigned fork = w->forks;
    while (fork > 0 && w->choices >> (fork - 1) & 1)
        w->choices ^= 1U << --fork;
    if (fork == 0) return false;
    *w = (walk){w->model, w->work_left, .choices = w->choices | 1U << (fork - 1)};
    return true;
}

static bool spend(walk *w, size_t work) {
    w->work_left -= (int64_t)work;
    return w->work_left >= 0;
}

/* NULL if that is too much work. */
static value *new_values(walk *w, size_t count) {
    if (!spend(w, count * WORK_PER_VALUE)) return NULL;
    value *values = xrealloc(NULL, count + MOST_FIXED_OUTPUTS, sizeof *values);
    for (size_t i = 0; i < count + MOST_FIXED_OUTPUTS; i++)
        values[i] = value_unknown();
    return values;
}

static value find_or_unknown(const scope *names, const char *name) {
    const value *v = scope_find(names, name);
    return v ? *v : value_unknown();
}

bool walk_define(walk *w, scope *names, const char *name, const value *v) {
    scope_set(names, name, v);
    return spend(w, WORK_PER_VALUE);
}

bool walk_initializers(walk *w, const onnx_graph *g, scope *names) {
    for (size_t i = 0; i < g->n_initializer; i++) {
        value v = value_of_tensor(g->initializer[i]);
        if (!walk_define(w, names, g->initializer[i]->name, &v)) return false;
    }
    for (size_t i = 0; i < g->n_sparse_initializer; i++) {
        const onnx_sparse_tensor *t = g->sparse_initializer[i];
        value v = value_of_dims(t->dims, t->n_dims);
        if (!walk_define(w, names, t->values ? t->values->name : "", &v)) return false;
    }
    return true;
}

static bool run_nodes(const place *p, onnx_node *const *nodes, size_t count);

/* `inputs` has a value for each of the graph's. Yields one for each output, or NULL. */
static value *run_subgraph(const place *p, const onnx_graph *g, const value *inputs) {
    scope names = {.outer = p->names};
    place inside = {p->walk, &names, p->call, p->opset};
    bool ok = walk_initializers(p->walk, g, &names);
    for (size_t i = 0; ok && i < g->n_input; i++)
        ok = walk_define(p->walk, &names, g->input[i]->name, &inputs[i]);
    value *outputs =
        ok && run_nodes(&inside, g->node, g->n_node) ? new_values(p->walk, g->n_output) : NULL;
    for (size_t i = 0; outputs && i < g->n_output; i++)
        outputs[i] = find_or_unknown(&names, g->output[i]->name);
    scope_free(&names);
    return outputs;
}

static bool run_function(const place *p, step *s, const onnx_function *f) {
    scope names = {0};
    place inside = {p->walk, &names, &(call){s->node, f, p->call},
                    standard_opset(f->opset_import, f->n_opset_import, p->opset)};
    bool ok = spend(p->walk, f->n_input + f->n_opset_import);
    for (size_t i = 0; ok && i < f->n_input; i++)
        ok = !step_has(s, i) || walk_define(p->walk, &names, f->input[i], step_input(s, i));
    ok = ok && run_nodes(&inside, f->node, f->n_node);
    for (size_t i = 0; ok && i < MIN(f->n_output, s->node->n_output); i++)
        s->outputs[i] = find_or_unknown(&names, f->output[i]);
    scope_free(&names);
    return ok;
}

static void give_all(step *s, const value *v) {
    for (size_t i = 0; i < s->node->n_output; i++)
        s->outputs[i] = *v;
}

/* A condition or a number of trips holds for all rows, so none of them may have a say in it. */
static void steer_by(step *s, const value *v) {
    value mixed = value_mixed(s->node, "decides for all the rows at once");
    if (v->spread == MIXED)
        give_all(s, v);
    else if (rows_differ(v) || value_counts_rows(v))
        give_all(s, &mixed);
}

static const onnx_graph *subgraph(const step *s, const char *name) {
    const onnx_attribute *a = step_attribute(s, name);
    return a ? a->g : NULL;
}

/* Yields a value for each of the node's outputs, or NULL. */
static value *run_branch(const place *p, const step *s, const char *name) {
    const onnx_graph *g = subgraph(s, name);
    bool fits = g && g->n_input == 0 && g->n_output == s->node->n_output;
    return fits ? run_subgraph(p, g, NULL) : new_values(p->walk, s->node->n_output);
}

/* Nothing true of both branches could be said if their shapes clash, as those of torch's
 * squeeze() do. The walk then takes one, and is made again for the other. */
static void join_branches(walk *w, step *s, const value *a, const value *b) {
    bool clash = false;
    for (size_t i = 0; i < s->node->n_output; i++)
        clash |= values_clash(&a[i], &b[i]);
    if (clash && w->forks < MOST_FORKS) a = b = w->choices >> w->forks++ & 1 ? a : b;
    for (size_t i = 0; i < s->node->n_output; i++)
        s->outputs[i] = value_either(&a[i], &b[i], s->node);
}

static bool run_if(const place *p, step *s) {
    int64_t condition = 1;
    bool is_known = value_number(step_input(s, 0), &condition);
    value *first = run_branch(p, s, condition ? "then_branch" : "else_branch");
    value *second = first && !is_known ? run_branch(p, s, "else_branch") : NULL;
    bool ok = first && (second || is_known);
    if (ok) join_branches(p->walk, s, first, second ? second : first);
    steer_by(s, step_input(s, 0));
    free(first);
    free(second);
    return ok;
}

static int known_terms(const term *terms, int count) {
    int known = 0;
    for (int i = 0; i < count; i++)
        known +=
            term_is_known(terms[i]) + (terms[i].growth != IRREGULAR) + (terms[i].growth == STEADY);
    return known;
}

/* Whether `after` says as much as `before`. Unknowns are new each time, so they do not count. */
static bool is_settled(const value *before, const value *after) {
    return before->spread == after->spread && before->from_inputs == after->from_inputs &&
           before->caveat == after->caveat && before->stride.growth == after->stride.growth &&
           before->is_empty == after->is_empty && value_is_free(before) == value_is_free(after) &&
           before->rank == after->rank &&
           known_terms(before->dims, before->rank) == known_terms(after->dims, after->rank) &&
           known_terms(before->elements, before->count) ==
               known_terms(after->elements, after->count);
}

/* Runs a body until more trips could teach nothing. Its first `count` outputs come back as the
 * values at `carried`, which lie among `inputs`. Yields the last trip's outputs, or NULL. */
static value *repeat(const place *p, const step *s, const onnx_graph *body, const value *inputs,
                     value *carried, size_t count) {
    for (;;) {
        value *given = run_subgraph(p, body, inputs);
        bool settled = true;
        for (size_t i = 0; given && i < count; i++) {
            value either = value_either(&carried[i], &given[i], s->node);
            settled &= is_settled(&carried[i], &either);
            carried[i] = either;
        }
        if (settled) return given;
        free(given);
    }
}

/* What a body gives on each trip, along a new axis. */
static value stacked(const step *s, const value *each, term axis) {
    value v = *each;
    if (v.rank == UNKNOWN) return v;
    if (value_counts_rows(each)) return value_mixed(s->node, USES_ROW_COUNT);
    value_insert_axis(&v, axis_of(axis, v.rank + 1), term_unknown());
    return v.rank != UNKNOWN || each->spread == SHARED ? v : value_mixed(s->node, LOSES_ROWS);
}

static bool run_loop(const place *p, step *s, const onnx_graph *body) {
    enum { TRIPS, CONDITION, FIRST_CARRIED };
    size_t count = body->n_input - FIRST_CARRIED;
    value *inputs = new_values(p->walk, body->n_input);
    if (!inputs) return false;
    for (size_t i = CONDITION; i < body->n_input; i++)
        inputs[i] = *step_input(s, i);
    inputs[TRIPS] = value_of_rank(0);
    value_make_elements(&inputs[TRIPS]);
    if (!step_has(s, CONDITION)) inputs[CONDITION] = inputs[TRIPS];

    value *given = repeat(p, s, body, inputs, inputs + CONDITION, 1 + count);
    for (size_t i = 0; given && i < MIN(s->node->n_output, body->n_output - 1); i++)
        s->outputs[i] =
            i < count ? inputs[FIRST_CARRIED + i] : stacked(s, &given[1 + i], term_of(0));
    steer_by(s, &inputs[CONDITION]);
    steer_by(s, step_input(s, TRIPS));
    bool ok = given;
    free(given);
    free(inputs);
    return ok;
}

static term listed_axis(const step *s, const char *name, size_t i) {
    const onnx_attribute *a = step_attribute(s, name);
    return term_of(a && i < a->n_ints ? a->ints[i] : 0);
}

/* What a body is given on each trip. */
static value sliced(const step *s, const value *whole, term axis) {
    value v = *whole;
    int found = axis_of(axis, v.rank);
    if (found == UNKNOWN) return v.spread == BY_ROW ? value_mixed(s->node, LOSES_ROWS) : v;
    if (found == value_row_axis(whole) || value_counts_rows(whole))
        return value_mixed(s->node, "steps through the rows");
    value_remove_axis(&v, found);
    return v;
}

static bool run_scan(const place *p, step *s, const onnx_graph *body, size_t count) {
    value *inputs = new_values(p->walk, body->n_input);
    if (!inputs) return false;
    for (size_t i = 0; i < body->n_input; i++)
        inputs[i] = i < count
                        ? *step_input(s, i)
                        : sliced(s, step_input(s, i), listed_axis(s, "scan_input_axes", i - count));

    value *given = repeat(p, s, body, inputs, inputs, count);
    for (size_t i = 0; given && i < MIN(s->node->n_output, body->n_output); i++)
        s->outputs[i] = i < count
                            ? inputs[i]
                            : stacked(s, &given[i], listed_axis(s, "scan_output_axes", i - count));
    /* Even a body that ignores its slices is run once for each. */
    for (size_t i = count; i < body->n_input; i++)
        if (inputs[i].spread == MIXED) give_all(s, &inputs[i]);
    bool ok = given;
    free(given);
    free(inputs);
    return ok;
}

static const onnx_function *find_function(const onnx_model *model, const onnx_node *node) {
    for (size_t i = 0; i < model->n_functions; i++) {
        const onnx_function *f = model->functions[i];
        if (strcmp(f->name, node->op_type) == 0 && strcmp(f->domain, node->domain) == 0 &&
            strcmp(f->overload, node->overload) == 0)
            return f;
    }
    return NULL;
}

static bool apply(const place *p, step *s) {
    const onnx_node *node = s->node;
    if (!domain_is_standard(node->domain)) {
        if (!spend(p->walk, p->walk->model->n_functions / 8)) return false;
        const onnx_function *f = find_function(p->walk->model, node);
        if (f) return run_function(p, s, f);
    }
    if (step_is(s, "If")) return run_if(p, s);
    const onnx_graph *body = subgraph(s, "body");
    if (step_is(s, "Loop") && body && body->n_input >= 2 && body->n_output + 1 >= body->n_input)
        return run_loop(p, s, body);
    /* In opset 8 it had an axis of its own for the batch. */
    uint64_t states = node->n_input - (uint64_t)step_int(s, "num_scan_inputs", 0);
    if (step_is(s, "Scan") && body && p->opset > 8 && states <= MIN(body->n_input, body->n_output))
        return run_scan(p, s, body, states);

    operator_apply(s);
    /* Any other subgraph may use rows that are not among its node's inputs. */
    value lost = value_mixed(node, LOSES_ROWS);
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i]->g) give_all(s, &lost);
    return true;
}

static bool run_node(const place *p, const onnx_node *node) {
    size_t work = 1 + node->n_input + node->n_attribute;
    for (const call *c = p->call; c; c = c->caller)
        work += c->node->n_attribute + c->function->n_attribute_proto;
    step s = {.node = node, .call = p->call, .opset = p->opset};
    if (!spend(p->walk, work) || !(s.outputs = new_values(p->walk, MAX(node->n_output, 1))))
        return false;
    s.inputs = (const value **)xcalloc(node->n_input, sizeof(const value *));
    for (size_t i = 0; i < node->n_input; i++)
        if (*node->input[i]) s.inputs[i] = scope_find(p->names, node->input[i]);

    bool ok = apply(p, &s);
    for (size_t i = 0; ok && i < node->n_output; i++)
        if (*node->output[i]) scope_set(p->names, node->output[i], &s.outputs[i]);
    free((void *)s.inputs);
    free(s.outputs);
    return ok;
}

static bool run_nodes(const place *p, onnx_node *const *nodes, size_t count) {
    bool ok = ++p->walk->depth <= MOST_DEPTH;
    for (size_t i = 0; ok && i < count; i++)
        ok = run_node(p, nodes[i]);
    p->walk->depth--;
    return ok;
}

bool walk_main_graph(walk *w, scope *names) {
    const onnx_model *m = w->model;
    place p = {w, names, NULL, standard_opset(m->opset_import, m->n_opset_import, 1)};
    return run_nodes(&p, m->graph->node, m->graph->n_node);
}
