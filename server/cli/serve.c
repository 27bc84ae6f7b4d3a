#include <stdlib.h>

#include "server/api/api.h"
#include "server/cli/commands.h"
#include "server/http/listener.h"
#include "server/loop.h"
#include "server/signals.h"
#include "server/task.h"

static httpd *listen_on(uint64_t port, httpd_plan plan, const char *what, const options *o,
                        error *err) {
    int listener = listener_open(o->host, (unsigned)port, err);
    httpd *h = listener >= 0 ? httpd_open(listener, &plan, err) : NULL;
    if (h) log_info("%s on %s", what, origin_of(o->host, listener_port(listener)).text);
    return h;
}

static void announce(const fleet *f) {
    size_t ready = fleet_count(f, MODEL_READY), failed = fleet_count(f, MODEL_FAILED);
    if (failed > 0)
        log_warning("serving %zu of %zu models; /v2/health/ready stays 503 for the rest", ready,
                    ready + failed);
    else if (!signals_want_stop())
        log_info("ready: %zu model%s on ONNX Runtime %s", ready, plural(ready),
                 fleet_runtime_version(f));
}

static bool wants_stop(void *context) {
    (void)context;
    return signals_want_stop();
}

static bool is_drained(void *context) {
    return httpd_is_drained(context);
}

static void drain(api *a, httpd *h, const options *o) {
    a->draining = true;
    loop_run_until(NULL, NULL, o->drain_delay);
    httpd_stop_accepting(h);
    if (!loop_run_until(is_drained, h, o->drain_timeout))
        log_warning("--drain-timeout has passed; requests that are still open get 503");
}

int command_serve(const options *o) {
    fleet f;
    api a;
    httpd *h = NULL, *metrics = NULL;
    error err;
    api_init(&a, &f, o);

    /* It listens while the models load, so that probes can tell a slow start from a dead server. */
    bool ok = fleet_open(&f, o, FLEET_SERVES, &err) &&
              (h = listen_on(o->port, api_plan(&a, o), "inferd " INFERD_VERSION " is listening", o,
                             &err)) &&
              (!o->metrics_port || (metrics = listen_on(o->metrics_port, api_metrics_plan(&a, o),
                                                        "metrics are also", o, &err))) &&
              fleet_load(&f, &err);
    if (ok) {
        announce(&f);
        loop_run_until(wants_stop, NULL, FOREVER);
        drain(&a, h, o);
    } else {
        log_error("%s", err.text);
    }

    httpd_close(h);
    httpd_close(metrics);
    tasks_await_pool();
    return fleet_close(&f) && ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
