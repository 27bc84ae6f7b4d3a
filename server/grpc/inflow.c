#include "server/grpc/inflow.h"

/* Until a stream's first response shows how large those are. */
enum { FIRST_REQUESTS = 16 };

void inflow_open(inflow *in, const grpc_plan *plan, relay *r) {
    const grpc_method *m = r->metadata.method;
    *in = (inflow){.is_open = true,
                   .plan = plan,
                   .relay = r,
                   .is_stream = method_is(m, METHOD_TAKES_STREAM),
                   .reader.terms = method_is(m, METHOD_RUNS_MODEL) ? &plan->tensors : &plan->others,
                   .cut_at = UINT64_MAX};
    backlog_init(&in->backlog);
}

void inflow_stop(inflow *in) {
    if (!in->is_open) return;
    in->is_open = false;
    message_reader_clear(&in->reader);
    backlog_clear(&in->backlog);
    message_free(in->only);
    in->only = NULL;
}

void inflow_fail(inflow *in, const error *why) {
    if (in->is_open) relay_end(in->relay, why);
    inflow_stop(in);
}

/* Responses that wait to be read hold the ledger, and so hold up other clients. */
static bool may_begin_message(const inflow *in) {
    if (in->read >= in->cut_at) return false;
    if (in->unanswered == 0) return true;
    return in->unanswered < in->plan->most_requests &&
           (in->largest_response > 0 || in->unanswered < FIRST_REQUESTS) &&
           MAX(in->unanswered_bytes, in->unanswered * in->largest_response) <
               in->plan->most_stream_bytes;
}

static void take_message(inflow *in, rpc_message *m) {
    in->latest_size = m->size;
    if (!in->is_stream) {
        in->only = m;
        return;
    }
    in->unanswered++;
    in->unanswered_bytes += m->size;
    in->pace = (pace){0};
    relay_message(in->relay, m);
}

static bool fail_unary(const char *found, error *err) {
    return error_set(err, ERR_UNSUPPORTED, "this method takes one message, and the call has %s",
                     found);
}

/* Cuts what it reads off `data`. */
static bool read_messages(inflow *in, bytes *data, error *err) {
    while (data->size > 0 && (!message_reader_is_between(&in->reader) || may_begin_message(in))) {
        if (in->only) return fail_unary("more", err);
        size_t before = data->size;
        rpc_message *m;
        if (!message_read(&in->reader, data, &m, err)) return false;
        in->read += before - data->size;
        if (m) take_message(in, m);
    }
    return true;
}

static bool read_backlog(inflow *in, error *err) {
    while (!backlog_is_empty(&in->backlog)) {
        bytes oldest = backlog_peek(&in->backlog), rest = oldest;
        if (!read_messages(in, &rest, err)) return false;
        backlog_drop(&in->backlog, oldest.size - rest.size);
        if (rest.size > 0) break;
    }
    return true;
}

static bool end_if_due(inflow *in, error *err) {
    bool is_between = message_reader_is_between(&in->reader);
    if (!in->client_is_done || !backlog_is_empty(&in->backlog))
        return !is_between || in->read < in->cut_at ||
               error_set(err, ERR_UNAVAILABLE, "the server is shutting down");
    if (!is_between) return error_set(err, ERR_INTERNAL, "the call ends inside a message");
    if (!in->is_stream && !in->only) return fail_unary("none", err);
    if (in->only) relay_message(in->relay, in->only);
    in->only = NULL;
    relay_end(in->relay, NULL);
    inflow_stop(in);
    return true;
}

static void go_on(inflow *in) {
    error err;
    if (in->is_open && !(read_backlog(in, &err) && end_if_due(in, &err))) inflow_fail(in, &err);
}

void inflow_add(inflow *in, bytes data) {
    in->received += data.size;
    if (!in->is_open) return;
    error err;
    if (backlog_is_empty(&in->backlog) && !read_messages(in, &data, &err)) {
        inflow_fail(in, &err);
        return;
    }
    backlog_append(&in->backlog, data);
    go_on(in);
}

void inflow_finish(inflow *in) {
    in->client_is_done = true;
    go_on(in);
}

void inflow_note_answer(inflow *in, size_t request_size, size_t response_size) {
    if (!in->is_stream) return;
    in->unanswered--;
    in->unanswered_bytes -= request_size;
    in->largest_response = MAX(in->largest_response, response_size);
    go_on(in);
}

void inflow_cut_off(inflow *in) {
    if (in->is_stream) in->cut_at = MIN(in->cut_at, in->received);
    go_on(in);
}

/* A stream may be silent between its messages for as long as it likes. */
void inflow_check(inflow *in, bool is_excused, uint64_t now) {
    if (!in->is_open || is_excused || (in->is_stream && message_reader_is_between(&in->reader))) {
        in->pace = (pace){0};
        return;
    }
    const options *o = in->plan->options;
    error err;
    if (!pace_is_kept(&in->pace, in->received, o->client_timeout, now))
        error_format(&err, ERR_TOO_SLOW,
                     "the message arrived at under %d bytes a second for %g seconds "
                     "(--client-timeout)",
                     SLOWEST_PACE, clock_seconds(o->client_timeout));
    else if (now - in->pace.began >= o->timeout)
        error_format(&err, ERR_DEADLINE, "the message did not arrive within %g seconds (--timeout)",
                     clock_seconds(o->timeout));
    else
        return;
    inflow_fail(in, &err);
}

size_t inflow_uncharged(const inflow *in) {
    size_t size = in->reader.arriving ? in->reader.arriving->size : in->latest_size;
    return in->backlog.held + MIN(size, CHARGE_FREE);
}
