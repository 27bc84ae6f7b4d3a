#include "server/api/api.h"

#include "server/api/route.h"

void api_init(api *a, request_core *core, const options *o) {
    *a = (api){.routes = routes, .core = core, .registry = core->registry};
    a->connections.most = a->metrics_connections.most = o->max_connections;
}

static void begin(void *context, exchange *x) {
    call_begin(context, x);
}

httpd_plan api_plan(api *a, const options *o) {
    return (httpd_plan){.timeout = o->timeout,
                        .idle_timeout = o->idle_timeout,
                        .client_timeout = o->client_timeout,
                        .connections = &a->connections,
                        .access_log = o->access_log,
                        .tls = a->credentials.tls ? &a->credentials.tls : NULL,
                        .begin = begin,
                        .context = a,
                        .responses = a->responses};
}

static void begin_if_metrics(void *context, exchange *x) {
    if (strcmp(exchange_path(x), "/metrics") == 0) {
        call_begin(context, x);
        return;
    }
    reply refusal = reply_of_error(&(error){ERR_NOT_FOUND, "this port has only /metrics"});
    exchange_reply(x, &refusal);
}

httpd_plan api_metrics_plan(api *a, const options *o) {
    httpd_plan plan = api_plan(a, o);
    plan.begin = begin_if_metrics;
    plan.connections = &a->metrics_connections;
    return plan;
}
