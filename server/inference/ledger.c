#include "server/inference/ledger.h"

#include "server/event/loop.h"

#define MOST_RESERVE (32 * MIB)

void budget_open(budget *b, budget_terms terms) {
    *b = (budget){.terms = terms, .lock = PTHREAD_MUTEX_INITIALIZER, .timer = loop_new_timer(b)};
    b->terms.ceiling = MAX(terms.ceiling, terms.limit);
    list_init(&b->line);
}

void budget_close(budget *b) {
    loop_free_handle(b->timer);
}

static size_t read_locked(budget *b, const size_t *counter) {
    pthread_mutex_lock(&b->lock);
    size_t value = *counter;
    pthread_mutex_unlock(&b->lock);
    return value;
}

size_t budget_used(budget *b) {
    return read_locked(b, &b->used);
}

void share_init(share *s, budget *b) {
    *s = (share){.budget = b};
    list_init(&s->waiting);
    list_init(&s->in_line);
}

void charge_init(charge *c, share *s) {
    *c = (charge){.share = s};
    list_init(&c->link);
}

static size_t counted(size_t size) {
    return size > CHARGE_FREE ? size : 0;
}

static bool fits(const charge *c, size_t size, size_t coming) {
    const budget *b = c->share->budget;
    size_t others = b->used - counted(c->size) + coming, own = c->share->held - counted(c->size);
    size_t reserve = MIN(b->terms.limit / 4, MOST_RESERVE);
    size_t allowed = own + size <= reserve ? reserve + b->overdraft : own == 0 ? reserve : 0;
    return counted(size) <= c->size || others == 0 || others + size <= b->terms.limit + allowed;
}

static size_t overdraft_of(const share *s) {
    return s->held - MIN(s->held, s->budget->terms.limit);
}

static bool set_size(charge *c, size_t size, bool must_fit) {
    budget *b = c->share->budget;
    if (counted(size) == counted(c->size)) {
        c->size = size;
        return true;
    }
    pthread_mutex_lock(&b->lock);
    bool allowed = !must_fit || fits(c, size, 0);
    if (allowed) {
        b->used += counted(size) - counted(c->size);
        b->overdraft -= overdraft_of(c->share);
        c->share->held += counted(size) - counted(c->size);
        b->overdraft += overdraft_of(c->share);
        c->size = size;
    }
    pthread_mutex_unlock(&b->lock);
    return allowed;
}

void charge_move(charge *c, share *to) {
    size_t size = c->size;
    set_size(c, 0, false);
    c->share = to;
    set_size(c, size, false);
}

static bool check_ceiling(const budget *b, size_t size, error *err) {
    return size <= b->terms.ceiling ||
           error_set(err, ERR_TOO_LARGE,
                     "the request needs %zu bytes of memory, and this server can give one no more "
                     "than %zu; give it more memory, or raise %s",
                     size, b->terms.ceiling, b->terms.option);
}

static bool fail_full(const budget *b, error *err) {
    return error_set(err, ERR_UNAVAILABLE,
                     "the server is overloaded: requests and unread replies hold all of their %zu "
                     "bytes (%s); try again shortly",
                     b->terms.limit, b->terms.option);
}

bool charge_check(const charge *c, size_t size, size_t coming, error *err) {
    budget *b = c->share->budget;
    if (counted(size) == 0) return true;
    pthread_mutex_lock(&b->lock);
    bool allowed = fits(c, size, coming);
    pthread_mutex_unlock(&b->lock);
    return check_ceiling(b, size, err) && (allowed || fail_full(b, err));
}

bool charge_resize(charge *c, size_t size, error *err) {
    const budget *b = c->share->budget;
    return check_ceiling(b, size, err) && (set_size(c, size, true) || fail_full(b, err));
}

void charge_force(charge *c, size_t size) {
    set_size(c, size, false);
    if (on_loop_thread()) budget_grant(c->share->budget);
}

void charge_stop_waiting(charge *c) {
    list_remove(&c->link);
    if (list_empty(&c->share->waiting)) list_remove(&c->share->in_line);
}

static bool try_to_grant(charge *c) {
    budget *b = c->share->budget;
    if (!set_size(c, c->wanted, b->awaited > (size_t)c->awaited)) return false;
    b->awaited += !c->awaited;
    c->awaited = true;
    return true;
}

bool charge_check_wait(const charge *c, size_t size, error *err) {
    return c->share->budget->awaited == (size_t)c->awaited || charge_check(c, size, 0, err);
}

static charge *next_of(const share *s) {
    bool newest = s->newest_first && s->newest_first(s);
    return CONTAINER_OF(newest ? s->waiting.prev : s->waiting.next, charge, link);
}

/* Only a share that holds nothing may pass the one whose turn it is. */
static charge *grant_one(budget *b) {
    share *least = NULL;
    size_t least_held = SIZE_MAX;
    LIST_EACH (&b->line, share, in_line, s) {
        size_t held = read_locked(b, &s->held);
        if (held == 0 && try_to_grant(next_of(s))) return next_of(s);
        if (held < least_held) least = s, least_held = held;
    }
    return least && try_to_grant(next_of(least)) ? next_of(least) : NULL;
}

void budget_grant(budget *b) {
    /* An answer may release a charge, and a long line would otherwise nest as deep. */
    if (b->granting || list_empty(&b->line)) return;
    b->granting = true;
    for (charge *c; (c = grant_one(b));) {
        list_remove(&c->share->in_line);
        list_append(&b->line, &c->share->in_line);
        charge_stop_waiting(c);
        c->answer(c, NULL);
    }
    b->granting = false;
}

static void refuse_waiting(uv_timer_t *timer) {
    budget *b = timer->data;
    error err;
    fail_full(b, &err);
    b->stalled = !list_empty(&b->line);
    for (share *s; b->stalled && (s = LIST_FIRST(&b->line, share, in_line));) {
        charge *c = next_of(s);
        charge_stop_waiting(c);
        c->answer(c, &err);
    }
}

void charge_wait(charge *c, size_t size, charge_answer *answer) {
    budget *b = c->share->budget;
    error err;
    c->wanted = size;
    c->answer = answer;
    bool need_not_wait = list_empty(&b->line) || c->awaited;
    if (!check_ceiling(b, size, &err)) {
        answer(c, &err);
    } else if (counted(size) == 0) {
        charge_force(c, size);
        answer(c, NULL);
    } else if (need_not_wait && try_to_grant(c)) {
        answer(c, NULL);
    } else if (b->stalled) {
        fail_full(b, &err);
        answer(c, &err);
    } else {
        if (b->terms.patience > 0 && list_empty(&b->line))
            timer_once(b->timer, refuse_waiting, b->terms.patience);
        /* Two that each waited for the other to finish would wait for ever. */
        b->awaited -= c->awaited;
        c->awaited = false;
        list_append(&c->share->waiting, &c->link);
        if (list_empty(&c->share->in_line)) list_append(&b->line, &c->share->in_line);
        budget_grant(b);
    }
}

void charge_release(charge *c) {
    budget *b = c->share->budget;
    charge_stop_waiting(c);
    if (c->awaited) {
        c->awaited = b->stalled = false;
        b->awaited--;
        if (b->terms.patience > 0 && !list_empty(&b->line))
            timer_once(b->timer, refuse_waiting, b->terms.patience);
    }
    charge_force(c, 0);
}
