#include "server/api/timing.h"

#include "base/clock.h"
#include "base/number.h"

static char *put_span(char *at, const char *label, uint64_t from, uint64_t to) {
    return number_write_milliseconds(stpcpy(at, label), to - from);
}

void timing_add_header(reply *r, const request *timed) {
    const job *j = timed->job;
    if (!j || !j->ended_at) return;
    char text[4 * (sizeof ", encode;dur=" + NUMBER_ROOM)], *at = text;
    at = put_span(at, "decode;dur=", timed->received_at, j->queued_at);
    at = put_span(at, ", queue;dur=", j->queued_at, j->started_at);
    at = put_span(at, ", run;dur=", j->started_at, j->ended_at);
    at = put_span(at, ", encode;dur=", j->ended_at, clock_now());
    reply_put_header(r, "Server-Timing", (bytes){text, (size_t)(at - text)});
}
