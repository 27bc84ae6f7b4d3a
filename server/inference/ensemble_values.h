/* The tensors of one request to an ensemble. A runner reads only the arena of inputs, so what a
 * step gives is copied there, once for all its readers, and freed after the last. On the loop,
 * unless a function says. */
#pragma once

#include "config/ensemble_ports.h"
#include "server/inference/ensemble_account.h"

typedef struct ensemble_value {
    tensor tensor;
    ensemble_port source; /* zeroed for an optional input that was left out */
    const line_list *labels;
    size_t readers; /* steps that have yet to end, and the reply */
    bool exists;
    void *block; /* its own place in the arena, or NULL */
} ensemble_value;

typedef struct value_table {
    ensemble_value *items; /* in the order of the settings' `tensors` */
    size_t count;
    shared_arena *arena;
    ensemble_account *account;
} value_table;

void value_table_free(value_table *t);

/* Takes a block for a value that lies elsewhere. Until it is settled it counts twice, and the
 * account must have paid for that. */
bool value_make_room(const value_table *t, ensemble_value *v, error *err);
/* For any thread. */
void value_move_in(ensemble_value *v);
/* Once what it was copied from is gone. */
void value_settle(const value_table *t, ensemble_value *v);
/* A reader has ended. */
void value_release(const value_table *t, ensemble_value *v);
/* Hands its block to the job whose output it is. */
void value_give(const value_table *t, ensemble_value *v, job *j);
