/* The sequences that are alive, by their model's name and their id. Each keeps the loading that it
 * began on, so an update lets it run to its end there, and its state never meets other weights. It
 * ends when it has been idle for too long, or when no request can reach it any more. On the loop.
 */
#pragma once

#include "server/event/waiter.h"
#include "server/inference/sequence_marks.h"
#include "server/inference/sequence_state.h"
#include "server/models/registry.h"

typedef struct sequence_table {
    registry *registry;
    budget bytes;
    list groups;
    list alive;
    bool is_draining;
    waiter review;
    list woken;
    uv_timer_t *waking;
} sequence_table;

/* What belongs to one model's name. It lasts as long as anything is in it. */
typedef struct sequence_group {
    sequence_table *table;
    list link;
    char *name;
    size_t users;
    void *tree; /* of the sequences that are alive */
    size_t count;
    share share;
    state_store states;
    list arrivals; /* sequence.c's */
} sequence_group;

/* Which sequence a request means. */
typedef struct sequence_key {
    model *model;       /* that it has found */
    bool names_version; /* or else it takes the highest */
    sequence_id id;
} sequence_key;

typedef struct sequence {
    sequence_group *group;
    sequence_key key;      /* of its start */
    sequence_state *state; /* NULL until a step has run */
    list line;             /* of its requests, oldest first; it outlasts its end for their sake */
    list link;             /* empty once it has ended */
    uv_timer_t *expiry;
} sequence;

void sequence_table_open(sequence_table *t, registry *reg, const options *o);
/* Refuses starts from now on, and waits only briefly for a sequence's next step. */
void sequence_table_drain(sequence_table *t);
bool sequence_table_is_empty(const sequence_table *t);
/* Ends them all. Call it before the registry is closed, and the other afterwards. */
void sequence_table_stop(sequence_table *t);
void sequence_table_close(sequence_table *t);
/* Wakes those in `line` soon, but not from within the caller. */
void sequence_table_wake(sequence_table *t, list *line);

sequence_group *sequence_group_enter(sequence_table *t, const char *name);
void sequence_group_leave(sequence_group *g);

/* NULL if there is none. */
sequence *sequence_find(sequence_group *g, const sequence_key *key);
/* Ends the one that it would find. The caller must join the new one. */
sequence *sequence_start(sequence_group *g, const sequence_key *key, error *err);
/* It does not expire while anything is in its line. Leaving may free it. */
void sequence_join(sequence *s, list *link);
void sequence_leave(sequence *s, list *link);
/* Frees it, unless anything is in its line. Until then, it accepts being called again. */
void sequence_end(sequence *s, sequence_ending why);
