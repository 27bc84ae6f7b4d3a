#include <stdlib.h>
#include <unistd.h>

#include "server/api/api.h"
#include "server/cli/commands.h"
#include "server/cli/examiners.h"
#include "server/cli/invitation.h"
#include "server/cli/serve_grpc.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/event/systemd.h"
#include "server/http/listener.h"
#include "server/inference/regions.h"
#include "server/inference/trace.h"

enum { TRITONS_METRICS_PORT = 8002 };

/* Sets `port` to the one that was taken. */
static httpd *start_listening(api *a, bool for_metrics, unsigned *port, const options *o,
                              error *err) {
    const char *host = for_metrics && o->metrics_address ? o->metrics_address : o->host;
    int listener = listener_open(host, *port, for_metrics ? "--metrics-port" : "--port", err);
    httpd_plan plan = (for_metrics ? api_metrics_plan : api_plan)(a, o);
    httpd *h = listener >= 0 ? httpd_open(listener, &plan, err) : NULL;
    if (!h) return NULL;
    *port = listener_port(listener);
    log_info("%s on %s",
             for_metrics ? "metrics are also" : "inferd " INFERD_VERSION " is listening",
             origin_of(plan.tls, host, *port).text);
    if (!for_metrics && a->credentials.keys.count == 0 && !listener_is_loopback(listener))
        log_warning("anyone who can reach %s can use this server; ask for a key with "
                    "--api-key-file",
                    host);
    return h;
}

/* Triton's port is only a default, so another server may have it. */
static bool serve_metrics(api *a, httpd **out, const options *o, error *err) {
    unsigned port = o->metrics_port ? (unsigned)o->metrics_port : TRITONS_METRICS_PORT;
    if (!o->allow_metrics || !(o->metrics_port || o->as_triton)) return true;
    if ((*out = start_listening(a, true, &port, o, err)) || o->metrics_port) return *out;
    log_warning("going on without a port for metrics: %s", err->text);
    return true;
}

static bool check_reachable(const httpd *rest, const grpc_server *grpc, error *err) {
    return rest || grpc ||
           error_set(err, ERR_INVALID,
                     "with --allow-http=false and no gRPC, nothing could be served; give "
                     "--grpc-port");
}

static void announce(const registry *reg, unsigned port) {
    size_t ready = registry_count(reg, MODEL_READY), failed = registry_count(reg, MODEL_FAILED);
    if (failed > 0)
        log_warning("serving %zu of %zu models; /v2/health/ready stays 503 for the rest", ready,
                    ready + failed);
    else if (!signals_want_stop())
        log_info("ready: %zu model%s on ONNX Runtime %s", ready, plural(ready),
                 registry_runtime_version(reg));
    if (!signals_want_stop() && reg->options->allow_http) invitation_print(reg, port);
}

typedef struct transports {
    httpd *rest;
    grpc_server *grpc;
} transports;

static bool wants_stop(void *context) {
    (void)context;
    return signals_want_stop();
}

static bool is_drained(void *context) {
    const transports *t = context;
    return grpc_is_drained(t->grpc) && (!t->rest || httpd_is_drained(t->rest));
}

static bool has_no_sequences(void *core) {
    return sequence_table_is_empty(&((request_core *)core)->sequences);
}

static void drain(api *a, transports *t, const options *o) {
    a->draining = true;
    systemd_notify("STOPPING=1");
    loop_run_until(NULL, NULL, o->drain_delay);
    uint64_t began = clock_now();
    /* Their next steps may need new connections. */
    sequence_table_drain(&a->core->sequences);
    if (!has_no_sequences(a->core)) loop_run_until(has_no_sequences, a->core, o->drain_timeout);
    uint64_t time_left = o->drain_timeout - MIN(clock_now() - began, o->drain_timeout);
    if (t->rest) httpd_stop_accepting(t->rest);
    grpc_stop_accepting(t->grpc);
    if (!loop_run_until(is_drained, t, time_left))
        log_warning("--drain-timeout has passed; requests that are still open get 503");
}

/* exit() would have libuv wait for the threads of its pool, and take libraries from under others.
 */
static _Noreturn void leave_behind(const char *what, int status) {
    log_warning("%s does not answer; exiting without waiting for it", what);
    log_flush();
    _exit(status);
}

static bool holds_a_key(void *keys, uint64_t caller) {
    return keys_have_holder(keys, caller);
}

/* Nobody could unregister the regions of a key that has been withdrawn. */
static void on_keys_changed(credentials *c) {
    regions_drop_strangers(CONTAINER_OF(c, api, credentials)->core->regions, holds_a_key, &c->keys);
}

static void allow_shared_memory(api *a) {
    a->core->regions = regions_create();
    a->credentials.keys_changed = on_keys_changed;
}

int command_serve(const options *o) {
    registry reg;
    request_core core;
    api a;
    httpd *h = NULL, *metrics = NULL;
    grpc_server *grpc = NULL;
    unsigned port = (unsigned)o->port;
    error err;
    request_core_open(&core, &reg, o, o->timeout);
    api_init(&a, &core, o);
    if (!credentials_open(&a.credentials, o, &err) || !tracer_open(&core.tracer, o, &err)) {
        log_error("%s", err.text);
        credentials_close(&a.credentials);
        request_core_close(&core);
        return EXIT_FAILURE;
    }
    if (o->allow_client_shm) allow_shared_memory(&a);

    /* It listens while the models load, so that probes can tell a slow start from a dead server. */
    bool ok = registry_open(&reg, o, REGISTRY_SERVES, &err) &&
              io_threads_open(o->io_threads, &err) &&
              (!o->allow_http || (h = start_listening(&a, false, &port, o, &err))) &&
              serve_grpc(&a, &grpc, &err) && check_reachable(h, grpc, &err) &&
              serve_metrics(&a, &metrics, o, &err) && registry_load(&reg, pipeline_examiners, &err);
    if (ok) {
        announce(&reg, port);
        if (!signals_want_stop()) systemd_notify("READY=1");
        loop_run_until(wants_stop, NULL, FOREVER);
        drain(&a, &(transports){h, grpc}, o);
    } else {
        log_error("%s", err.text);
    }

    grpc_close(grpc);
    httpd_close(h);
    httpd_close(metrics);
    io_threads_close();
    request_core_stop(&core, &(error){ERR_UNAVAILABLE, "the server is shutting down"});
    doctor_run_close(&a.doctor_run);
    int status = registry_close(&reg) && ok ? EXIT_SUCCESS : EXIT_FAILURE;
    if (!tracer_close(core.tracer)) leave_behind("the collector of spans", status);
    if (!background_is_idle()) leave_behind("a disk", status);
    grpc_free(grpc);
    regions_destroy(core.regions);
    request_core_close(&core);
    credentials_close(&a.credentials);
    return status;
}
