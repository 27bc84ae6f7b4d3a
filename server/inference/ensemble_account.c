#include "server/inference/ensemble_account.h"

struct ensemble_account {
    request *payer;
    size_t before; /* what the payer was charged without it */
    size_t held, peak, reserved;
    list line; /* of steps */
    bool is_waiting;
    size_t unpaid; /* its part of the core's `unpaid_outputs` */
};

static void forget_unpaid(ensemble_account *a) {
    a->payer->core->unpaid_outputs -= a->unpaid;
    a->unpaid = 0;
}

static void close_account(void *state) {
    forget_unpaid(state);
}

ensemble_account *account_open(request *payer, size_t reserved) {
    ensemble_account *a = request_attach(payer, sizeof *a, close_account);
    *a = (ensemble_account){.payer = payer, .before = request_charged(payer), .reserved = reserved};
    list_init(&a->line);
    return a;
}

ensemble_account *account_of(const request *r) {
    return r->parent ? account_of(r->parent) : request_attachment(r, close_account);
}

static size_t owed(const ensemble_account *a) {
    return a->before + MAX(a->held, a->reserved);
}

static bool is_paid(const ensemble_account *a) {
    return owed(a) <= MAX(request_charged(a->payer), CHARGE_FREE);
}

/* More steps may join the line while the payer waits, so it asks until it has enough for all. */
static void pay_for_line(request *payer) {
    ensemble_account *a = account_of(payer);
    a->is_waiting = !is_paid(a);
    if (a->is_waiting) {
        request_await_room(payer, owed(a), pay_for_line);
    } else {
        forget_unpaid(a);
        waiters_wake(&a->line);
    }
}

/* A step waits with outputs that nobody has paid for. The pause of its model keeps those few,
 * unless it is ignored. Those that ignore it may fill the budget once more. */
static bool may_wait(ensemble_account *a, const request *step, error *err) {
    if (!step->has_room && !step->job->ignores_pauses) return true;
    size_t size = job_output_bytes(step->job), *all = &step->core->unpaid_outputs;
    bool is_too_much = *all > 0 && *all + size > step->job->model->options->queue_bytes;
    if (is_too_much && !request_check_wait(a->payer, owed(a), err)) return false;
    a->unpaid += size;
    *all += size;
    return true;
}

void account_await(ensemble_account *a, request *r, size_t more, request_step *next) {
    a->held += more;
    a->peak = MAX(a->peak, a->held);
    error err;
    if (is_paid(a)) {
        next(r);
    } else if (r == a->payer) {
        request_await_room(r, owed(a), next);
    } else if (r->holds_gate) {
        /* It could wait for room that is held by a request that waits at that gate. */
        if (request_charge(a->payer, owed(a) - request_charged(a->payer), &err))
            next(r);
        else
            request_fail(r, &err);
    } else if (!may_wait(a, r, &err)) {
        request_fail(r, &err);
    } else {
        request_await_parents_room(r, &a->line, next);
        if (!a->is_waiting) pay_for_line(a->payer);
    }
}

void account_refund(ensemble_account *a, size_t less) {
    size_t charged = request_charged(a->payer);
    a->held -= less;
    request_refund(a->payer, charged - MIN(charged, owed(a)));
}

size_t account_peak(const ensemble_account *a) {
    return a->peak;
}
