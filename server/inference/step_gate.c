#include "server/inference/step_gate.h"

void step_gate_init(step_gate *g, size_t limit) {
    *g = (step_gate){.limit = limit ? limit : SIZE_MAX};
    list_init(&g->line);
}

static void admit(step_gate *g) {
    /* One that is let in may fail and leave at once, and a long line would then nest as deep. */
    if (g->is_admitting) return;
    g->is_admitting = true;
    for (gate_pass *p; g->open < g->limit && (p = LIST_FIRST(&g->line, gate_pass, link));) {
        list_remove(&p->link);
        g->waiting--;
        g->open++;
        p->request->holds_gate |= g->limit != SIZE_MAX;
        if (!request_is_over(p->request)) p->next(p->request);
    }
    g->is_admitting = false;
}

void step_gate_enter(step_gate *g, gate_pass *pass, request *r, request_step *next) {
    if (g->waiting >= r->model->info.settings.queue_limit) {
        error err;
        error_format(&err, ERR_UNAVAILABLE,
                     "it is overloaded: %zu requests wait for max_inflight_requests "
                     "(--queue-limit); try again shortly",
                     g->waiting);
        request_fail(r, &err);
        return;
    }
    *pass = (gate_pass){.gate = g, .request = r, .next = next};
    list_append(&g->line, &pass->link);
    g->waiting++;
    admit(g);
}

void step_gate_leave(gate_pass *pass) {
    step_gate *g = pass->gate;
    if (!g) return;
    pass->gate = NULL;
    pass->request->holds_gate = pass->request->parent->holds_gate;
    *(list_empty(&pass->link) ? &g->open : &g->waiting) -= 1;
    list_remove(&pass->link);
    admit(g);
}
