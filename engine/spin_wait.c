#include "engine/spin_wait.h"

#include <poll.h>
#include <sched.h>

#include "base/clock.h"

#define CLOSELY (250 * MICROSECOND)
#define MOMENT (120 * MICROSECOND)

static void stay_awake(int socket) {
    struct pollfd request = {.fd = socket, .events = POLLIN};
    for (uint64_t until = clock_now() + MOMENT; poll(&request, 1, 0) == 0 && clock_now() < until;)
        sched_yield();
}

bool spin_wait_receive(spin_wait *w, int socket, buffer *storage, message *out) {
    if (w->allowed && w->last_came && w->last_gap < CLOSELY) stay_awake(socket);
    bool ok = message_receive(socket, storage, out, NULL);
    uint64_t now = clock_now();
    w->last_gap = now - w->last_came;
    w->last_came = now;
    return ok;
}
