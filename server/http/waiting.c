/* Suspending a connection and resuming it takes three system calls, which is a sixth of all that a
 * small request costs. So an exchange first hovers: the library keeps its connection, and asks for
 * the reply at every run. Only one that is kept waiting is suspended. */
#include "server/http/exchange_state.h"

#define LONGEST_HOVER (2 * MILLISECOND)

enum { MOST_HOVERING = 128 };

void exchange_wait(exchange *x) {
    httpd *h = x->httpd;
    if (x->stage == STAGE_HOVERING) {
        if (loop_time() < x->hover_until) return;
        h->hovering_count--;
    } else if (h->hovering_count < MOST_HOVERING) {
        h->hovering_count++;
        x->hover_until = loop_time() + LONGEST_HOVER;
        x->stage = STAGE_HOVERING;
        return;
    }
    h->suspended_count++;
    x->stage = STAGE_SUSPENDED;
    MHD_suspend_connection(x->connection->library);
}

void exchange_end_wait(exchange *x) {
    httpd *h = x->httpd;
    if (x->stage == STAGE_HOVERING) {
        h->hovering_count--;
    } else if (x->stage == STAGE_SUSPENDED) {
        h->suspended_count--;
        MHD_resume_connection(x->connection->library);
    } else {
        return;
    }
    x->stage = STAGE_WORKING;
    httpd_wake(h);
}

static void on_hover_end(uv_timer_t *timer) {
    httpd_wake(timer->data);
}

/* The library counts a hovering exchange as work, and so hides any other that it has: the rest of
 * some headers, say. That is done at the next reply, or by the timer. */
bool exchanges_only_hover(httpd *h) {
    if (h->hovering_count == 0 || h->hovering_count + h->suspended_count < h->exchange_count)
        return false;
    timer_ensure(h->hover_end, on_hover_end, LONGEST_HOVER);
    return true;
}
