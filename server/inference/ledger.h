/* A bound on memory that many requests share. A claim that stands alone is always granted, so a
 * budget limits how much is held at once and never how large one request may be. */
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef struct budget {
    size_t limit, used;
    list waiting;
} budget;

typedef struct claim {
    budget *budget;
    size_t size;

    list link;
    size_t wanted;
    void (*granted)(struct claim *);
} claim;

void budget_init(budget *b, size_t limit);
void claim_init(claim *c, budget *b);

/* Whether a claim of `size` would be granted now. */
bool budget_check_room(const budget *b, size_t size, error *err);
/* Fails, changing nothing, if the claim would grow past the budget. */
bool claim_resize(claim *c, size_t size, error *err);
/* Calls `granted`, perhaps at once, when there is room. First come, first served. */
void claim_wait(claim *c, size_t size, void (*granted)(claim *));
/* Gives the claim up, or its place in the line. */
void claim_release(claim *c);
