/* Sequences of tensors. One value stands for all the tensors of a sequence; or, where a sequence
 * has an item for each row, for the sequence as a list. */
#include "graph/coupling/rules.h"

static void make_empty(step *s) {
    s->outputs[0] = (value){.is_sequence = true, .is_empty = true};
}

/* Items cannot be told apart by their places in a sequence that has one for each row. */
static const value *sequence_of(step *s) {
    const value *v = step_input(s, 0);
    if (!v->is_sequence && v->spread == BY_ROW) step_couple(s, MOVES_ROWS);
    return v;
}

static void collect(step *s) {
    bool inserts = step_is(s, "SequenceInsert");
    value all = inserts ? *sequence_of(s) : *step_input(s, 0);
    for (size_t i = 1; i < (inserts ? 2 : s->node->n_input); i++)
        all = value_either(&all, step_input(s, i), s->node);
    if (all.spread == MIXED) step_couple(s, all.how);
    s->outputs[0] = all;
    s->outputs[0].is_sequence = true;
}

static void erase(step *s) {
    s->outputs[0] = *sequence_of(s);
}

static void item(step *s) {
    step_share_inputs(s, 1, 1);
    s->outputs[0] = *sequence_of(s);
    s->outputs[0].is_sequence = s->outputs[0].is_empty = false;
}

static void length(step *s) {
    const value *v = step_input(s, 0);
    term count = v->is_sequence || v->rank < 1 ? term_unknown() : v->dims[0];
    s->outputs[0] = (value){.has_elements = true, .count = 1, .elements = {count}};
    step_excuse(s, 0);
}

static void split_up(step *s) {
    const value *x = step_input(s, 0);
    int axis = step_axis(s, 0, x->rank);
    if (axis == UNKNOWN) return;
    value *out = s->outputs;
    if (axis == value_row_axis(x)) {
        if (step_has(s, 1)) step_couple(s, MOVES_ROWS);
        *out = (value){.rank = 1, .dims = {x->dims[axis]}};
        return;
    }
    *out = shape_of(x);
    out->dims[axis] = step_has(s, 1) ? term_unknown() : term_of(1);
    if (!step_has(s, 1) && !step_int(s, "keepdims", 1)) value_remove_axis(out, axis);
    out->is_sequence = true;
}

static void join(step *s) {
    const value *parts = step_input(s, 0);
    bool stacks = step_int(s, "new_axis", 0);
    int axis = step_axis(s, 0, parts->rank + stacks);
    if (parts->spread == BY_ROW &&
        (!parts->is_sequence || (!stacks && axis == value_row_axis(parts))))
        step_couple(s, JOINS_ROWS);
    if (axis == UNKNOWN) return;
    s->outputs[0] = shape_of(parts);
    if (!stacks) value_remove_axis(s->outputs, axis);
    value_insert_axis(s->outputs, axis, term_unknown());
}

static void has_element(step *s) {
    const value *v = step_input(s, 0);
    bool is_absent = !step_has(s, 0) || (v->is_empty && !v->is_sequence);
    s->outputs[0] = (value){
        .has_elements = true, .count = 1, .elements = {is_absent ? term_of(0) : term_unknown()}};
    step_excuse(s, 0);
}

const rule sequence_rules[] = {
    {"OptionalHasElement", has_element},
    {"SequenceEmpty", make_empty},
    {"SequenceConstruct SequenceInsert", collect},
    {"SequenceErase", erase},
    {"SequenceAt", item},
    {"SequenceLength", length},
    {"SplitToSequence", split_up},
    {"ConcatFromSequence", join},
    {0},
};
