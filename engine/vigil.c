#include "engine/vigil.h"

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

bool vigil_receive(vigil *v, int socket, buffer *storage, message *out) {
    if (v->allowed && v->last_came && v->last_gap < CLOSELY) stay_awake(socket);
    bool ok = message_receive(socket, storage, out, NULL);
    uint64_t now = clock_now();
    v->last_gap = now - v->last_came;
    v->last_came = now;
    return ok;
}
