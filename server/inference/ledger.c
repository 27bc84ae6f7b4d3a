#include "server/inference/ledger.h"

#include <assert.h>

#include "server/event/loop.h"

void budget_init(budget *b, size_t limit) {
    *b = (budget){.limit = limit};
    list_init(&b->waiting);
}

void claim_init(claim *c, budget *b) {
    *c = (claim){.budget = b};
    list_init(&c->link);
}

static bool fits(const budget *b, size_t others, size_t size) {
    return others == 0 || size == 0 || others + size <= b->limit;
}

static bool try_resize(claim *c, size_t size) {
    assert(on_loop_thread());
    size_t others = c->budget->used - c->size;
    if (size > c->size && !fits(c->budget, others, size)) return false;
    c->budget->used = others + size;
    c->size = size;
    return true;
}

static bool fail_full(const budget *b, error *err) {
    return error_set(err, ERR_UNAVAILABLE,
                     "the server is overloaded: waiting requests hold all of their %zu bytes "
                     "(--queue-bytes); try again shortly",
                     b->limit);
}

bool budget_check_room(const budget *b, size_t size, error *err) {
    return fits(b, b->used, size) || fail_full(b, err);
}

bool claim_resize(claim *c, size_t size, error *err) {
    return try_resize(c, size) || fail_full(c->budget, err);
}

static void grant_waiting(budget *b) {
    for (claim *c; (c = LIST_FIRST(&b->waiting, claim, link)) && try_resize(c, c->wanted);) {
        list_remove(&c->link);
        c->granted(c);
    }
}

void claim_wait(claim *c, size_t size, void (*granted)(claim *)) {
    c->wanted = size;
    c->granted = granted;
    list_append(&c->budget->waiting, &c->link);
    grant_waiting(c->budget);
}

void claim_release(claim *c) {
    list_remove(&c->link);
    try_resize(c, 0);
    grant_waiting(c->budget);
}
