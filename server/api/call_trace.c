#include "server/api/call_trace.h"

#include "server/inference/trace.h"

static bytes header_of(const exchange *x, const char *name) {
    const char *value = exchange_header(x, name);
    return bytes_of(value ? value : "");
}

/* Collectors count by names, so a client must not be able to make up new ones. */
static bool is_standard(const char *method) {
    static const char *const methods[] = {"POST",   "GET",   "HEAD",    "OPTIONS", "PUT",
                                          "DELETE", "PATCH", "CONNECT", "TRACE"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(method, methods[i]) == 0) return true;
    return false;
}

void call_trace_begin(call *c) {
    const exchange *x = c->exchange;
    tracer *all = c->api->core->tracer;
    trace *t =
        all ? trace_begin(all, header_of(x, "traceparent"), header_of(x, "tracestate")) : NULL;
    if (!(c->request.trace = t)) return;

    const char *method = is_standard(exchange_method(x)) ? exchange_method(x) : NULL;
    const char *pattern = c->route ? c->route->pattern : "";
    trace_set_name(t, "%s%s%s", method ? method : "HTTP", *pattern ? " " : "", pattern);
    trace_set_text(t, "http.request.method", bytes_of(method ? method : "_OTHER"));
    trace_set_text(t, "http.route", bytes_of(pattern));
    trace_set_text(t, "url.path", bytes_of(exchange_path(x)));
    trace_set_text(t, "url.scheme", bytes_of(c->api->credentials.tls ? "https" : "http"));
}

void call_trace_reply(const call *c, const reply *r) {
    trace *t = c->request.trace;
    if (!t) return;
    unsigned status = r->status ? r->status : 200;
    trace_set_number(t, "http.response.status_code", status);
    if (status < 500) return;
    char code[16];
    snprintf(code, sizeof code, "%u", status);
    trace_set_text(t, "error.type", bytes_of(code));
    trace_blame_server(t);
}
