/* The tensors that one step of a sequence leaves for the next. They lie in the arena of inputs, so
 * that any runner can read them and none can lose them, and they never change: a step makes new
 * ones. On the loop, unless a function says. */
#pragma once

#include "base/tensor.h"
#include "ipc/shared_arena.h"
#include "server/inference/ledger.h"

/* Where one model's states are kept, and what pays for them. It must outlive them. */
typedef struct state_store {
    shared_arena *arena;
    charge bytes;
} state_store;

typedef struct sequence_state {
    size_t references;
    state_store *store;
    char *block;
    size_t size, count;
    tensor tensors[]; /* in the order of the model's states */
} sequence_state;

/* With one reference, and no room yet. Set its tensors to those that it is to copy; one without
 * data stands for zeros. */
sequence_state *state_create(state_store *store, size_t count);
/* Only what it has beyond the state that it `replaces`, which may be NULL, can be refused: a
 * sequence that does not grow can always go on. */
bool state_make_room(sequence_state *s, const sequence_state *replaces, error *err);
/* For any thread. */
void state_move_in(sequence_state *s);

/* Both accept NULL. */
sequence_state *state_hold(sequence_state *s);
void state_release(sequence_state *s);
