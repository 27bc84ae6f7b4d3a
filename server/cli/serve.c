#include <stdlib.h>

#include "server/api/api.h"
#include "server/cli/commands.h"
#include "server/http/listener.h"
#include "server/loop.h"
#include "server/signals.h"
#include "server/systemd.h"
#include "server/task.h"

static httpd *start_listening(api *a, bool for_metrics, const options *o, error *err) {
    int listener = listener_open(o->host, (unsigned)(for_metrics ? o->metrics_port : o->port), err);
    httpd_plan plan = (for_metrics ? api_metrics_plan : api_plan)(a, o);
    httpd *h = listener >= 0 ? httpd_open(listener, &plan, err) : NULL;
    if (!h) return NULL;
    log_info("%s on %s",
             for_metrics ? "metrics are also" : "inferd " INFERD_VERSION " is listening",
             origin_of(plan.tls, o->host, listener_port(listener)).text);
    if (!for_metrics) gate_warn_if_exposed(&a->gate, listener);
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
    systemd_notify("STOPPING=1");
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
    if (!gate_open(&a.gate, o, &err)) {
        log_error("%s", err.text);
        return EXIT_FAILURE;
    }

    /* It listens while the models load, so that probes can tell a slow start from a dead server. */
    bool ok = fleet_open(&f, o, FLEET_SERVES, &err) && (h = start_listening(&a, false, o, &err)) &&
              (!o->metrics_port || (metrics = start_listening(&a, true, o, &err))) &&
              fleet_load(&f, &err);
    if (ok) {
        announce(&f);
        if (!signals_want_stop()) systemd_notify("READY=1");
        loop_run_until(wants_stop, NULL, FOREVER);
        drain(&a, h, o);
    } else {
        log_error("%s", err.text);
    }

    httpd_close(h);
    httpd_close(metrics);
    tasks_await_pool();
    examination_close(&a.examination);
    ok = fleet_close(&f) && ok;
    gate_close(&a.gate);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
