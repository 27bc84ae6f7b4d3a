#include "server/inference/ensemble_values.h"

#include <stdlib.h>

static span span_of(const value_table *t, const ensemble_value *v) {
    return shared_arena_span(t->arena, v->block, v->tensor.size);
}

static void free_block(const value_table *t, ensemble_value *v) {
    if (v->block) shared_arena_free(t->arena, span_of(t, v));
    v->block = NULL;
}

void value_table_free(value_table *t) {
    for (size_t i = 0; i < t->count; i++)
        free_block(t, &t->items[i]);
    free(t->items);
}

bool value_make_room(const value_table *t, ensemble_value *v, error *err) {
    v->block = shared_arena_alloc(t->arena, v->tensor.size, err);
    return v->block;
}

void value_move_in(ensemble_value *v) {
    if (v->tensor.size > 0) memcpy(v->block, v->tensor.data, v->tensor.size);
    v->tensor.data = v->block;
}

void value_settle(const value_table *t, ensemble_value *v) {
    account_refund(t->account, v->tensor.size);
    v->exists = true;
}

void value_release(const value_table *t, ensemble_value *v) {
    if (--v->readers > 0 || !v->block) return;
    free_block(t, v);
    account_refund(t->account, v->tensor.size);
}

void value_give(const value_table *t, ensemble_value *v, job *j) {
    span place = span_of(t, v);
    buffer_append(&j->output_blocks, &place, sizeof place);
    v->block = NULL;
}
