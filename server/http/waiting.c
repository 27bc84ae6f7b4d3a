#include "server/http/waiting.h"

/* A FIN that comes later than this after its request is a client that has given up. */
#define HALF_CLOSE_WITHIN (500 * MILLISECOND)
/* A quick reply is its own probe. */
#define PROBE_AFTER (20 * MILLISECOND)

enum { MOST_HOVERING = 128 };

void waiting_suspend(waiting_room *room, wait_state *w, connection *c) {
    room->suspended_count++;
    w->state = SUSPENDED;
    MHD_suspend_connection(c->library);
}

void waiting_continue(waiting_room *room, wait_state *w, connection *c) {
    if (w->state == HOVERING) {
        if (loop_time() - w->since < LONGEST_HOVER) return;
        room->hovering_count--;
    } else {
        w->since = loop_time();
        if (room->hovering_count < MOST_HOVERING) {
            room->hovering_count++;
            w->state = HOVERING;
            return;
        }
    }
    waiting_suspend(room, w, c);
}

void waiting_end(waiting_room *room, wait_state *w, connection *c) {
    if (w->state == NOT_WAITING) return;
    if (w->state == HOVERING) {
        room->hovering_count--;
    } else {
        room->suspended_count--;
        MHD_resume_connection(c->library);
    }
    w->state = NOT_WAITING;
    pump_wake(&c->shard->pump);
}

/* An early FIN is the same from a client that has left and from one that has only finished sending.
 * But the first answers anything that it is sent with a reset. */
bool waiting_client_has_left(wait_state *w, connection *c, bool takes_interim) {
    const hangup *h = &c->hangup;
    if (w->state != SUSPENDED || !h->fin_at) return false;
    if (h->is_gone || h->fin_at > w->since + HALF_CLOSE_WITHIN) return true;
    if (takes_interim && !w->was_probed && loop_time() - w->since >= PROBE_AFTER) {
        w->was_probed = true;
        connection_send_continue(c);
    }
    return false;
}
