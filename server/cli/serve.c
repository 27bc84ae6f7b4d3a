#include <stdlib.h>

#include "server/api/api.h"
#include "server/cli/commands.h"
#include "server/http/listener.h"
#include "server/loop.h"
#include "server/signals.h"
#include "server/systemd.h"
#include "server/task.h"

/* It listens while the models load, so that probes can tell a slow start from a dead server. */
static httpd *start_listening(api *a, const options *o, error *err) {
    int listener = listener_open(o->host, (unsigned)o->port, err);
    if (listener < 0) return NULL;
    httpd_plan plan = api_plan(a, o);
    httpd *h = httpd_open(listener, &plan, err);
    if (h)
        log_info("inferd " INFERD_VERSION " is listening on %s",
                 origin_of(plan.tls, o->host, listener_port(listener)).text);
    if (h) gate_warn_if_exposed(&a->gate, listener);
    return h;
}

static void announce(const fleet *f) {
    if (f->failed > 0)
        log_warning("serving %zu of %zu models; /v2/health/ready stays 503 for the rest",
                    f->model_count - f->failed, f->model_count);
    else if (f->unsettled == 0)
        log_info("ready: %zu model%s on ONNX Runtime %s", f->model_count, plural(f->model_count),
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
    httpd *h = NULL;
    error err;
    api_init(&a, &f, o);
    if (!gate_open(&a.gate, o, &err)) {
        log_error("%s", err.text);
        return EXIT_FAILURE;
    }

    bool ok = fleet_open(&f, o, &err) && (h = start_listening(&a, o, &err)) && fleet_load(&f, &err);
    if (ok) {
        announce(&f);
        if (!signals_want_stop()) systemd_notify("READY=1");
        loop_run_until(wants_stop, NULL, FOREVER);
        drain(&a, h, o);
    } else {
        log_error("%s", err.text);
    }

    httpd_close(h);
    tasks_await_pool();
    ok = fleet_close(&f) && ok;
    gate_close(&a.gate);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
