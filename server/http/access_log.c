#include "server/http/access_log.h"

#include <uv.h>

#include "base/log.h"
#include "base/number.h"
#include "server/http/request_id.h"

enum { LONGEST_TEXT = 512 };

static bytes clipped(const char *text) {
    return (bytes){text, text ? strnlen(text, LONGEST_TEXT) : 0};
}

static log_field number(const char *name, char *room, const char *end) {
    return (log_field){name, {room, (size_t)(end - room)}, .is_literal = true};
}

void access_log_write(const access_record *r) {
    char status[NUMBER_ROOM], received[NUMBER_ROOM], sent[NUMBER_ROOM], duration[NUMBER_ROOM];
    char client[INET6_ADDRSTRLEN] = "";
    uv_ip_name(r->client, client, sizeof client);
    trace_context trace = trace_context_of(r->traceparent);
    const log_field fields[] = {
        {"client", .value = bytes_of(client)},
        {"method", .value = clipped(r->method)},
        {"path", .value = clipped(r->path)},
        number("status", status, number_write_unsigned(status, r->status)),
        {"grpc_status", .value = clipped(r->grpc_status)},
        number("bytes_in", received, number_write_unsigned(received, r->received)),
        number("bytes_out", sent, number_write_unsigned(sent, r->sent)),
        number("duration_ms", duration, number_write_milliseconds(duration, r->duration)),
        {"cut_short", bytes_of(r->cut_short ? "true" : ""), .is_literal = true},
        {"request_id", .value = bytes_of(r->request_id)},
        {"trace_id", .value = trace.trace_id},
        {"parent_id", .value = trace.parent_id},
        {"user_agent", .value = clipped(r->user_agent)},
    };
    log_event(LOG_INFO, "request", fields, COUNT_OF(fields));
}

void access_log_failure(const access_record *r, const error *err) {
    trace_context trace = trace_context_of(r->traceparent);
    const log_field fields[] = {
        {"method", .value = clipped(r->method)}, {"path", .value = clipped(r->path)},
        {"error", .value = bytes_of(err->text)}, {"request_id", .value = bytes_of(r->request_id)},
        {"trace_id", .value = trace.trace_id},   {"parent_id", .value = trace.parent_id},
    };
    log_event(LOG_DEBUG, "request failed", fields, COUNT_OF(fields));
}
