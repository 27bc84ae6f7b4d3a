#include "server/api/call_trace.h"

#include "server/inference/trace.h"

/* Collectors count by names, so a client must not be able to make up new ones. */
static bool is_standard(const char *method) {
    static const char *const methods[] = {"POST",   "GET",   "HEAD",    "OPTIONS", "PUT",
                                          "DELETE", "PATCH", "CONNECT", "TRACE"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(method, methods[i]) == 0) return true;
    return false;
}

void call_trace_begin(request *r, const exchange *x, const route *to) {
    if (!r->core->tracer) return;
    const char *state = exchange_header(x, "tracestate");
    trace *t = trace_begin(r->core->tracer, exchange_traceparent(x), bytes_of(state ? state : ""));
    if (!(r->trace = t)) return;

    const char *method = is_standard(exchange_method(x)) ? exchange_method(x) : NULL;
    const char *pattern = to ? to->pattern : "";
    trace_set_name(t, "%s%s%s", method ? method : "HTTP", *pattern ? " " : "", pattern);
    trace_set_text(t, "http.request.method", bytes_of(method ? method : "_OTHER"));
    trace_set_text(t, "http.route", bytes_of(pattern));
    trace_set_text(t, "url.path", bytes_of(exchange_path(x)));
    trace_set_text(t, "inferd.request_id", bytes_of(exchange_request_id(x)));
    bool has_tls = r->core->registry->options->tls_cert;
    trace_set_text(t, "url.scheme", bytes_of(has_tls ? "https" : "http"));
}

void call_trace_reply(const request *r, const reply *answer) {
    trace *t = r->trace;
    if (!t) return;
    unsigned status = answer->status ? answer->status : 200;
    trace_set_number(t, "http.response.status_code", status);
    if (status < 500) return;
    char code[16];
    snprintf(code, sizeof code, "%u", status);
    trace_set_text(t, "error.type", bytes_of(code));
    trace_blame_server(t);
}
