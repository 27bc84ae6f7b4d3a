#include "server/cli/serve_grpc.h"

#include "server/http/listener.h"

enum { TRITONS_PORT = 8001 };

bool serve_grpc(api *a, grpc_server **out, error *err) {
    const options *o = a->registry->options;
    bool is_asked_for = o->grpc_port != NO_PORT;
    *out = NULL;
    if (!o->allow_grpc || !(is_asked_for || o->as_triton)) return true;

    const char *host = o->grpc_address ? o->grpc_address : o->host;
    unsigned port = is_asked_for ? (unsigned)o->grpc_port : TRITONS_PORT;
    int listener = listener_open(host, port, "--grpc-port", err);
    if (listener < 0) {
        if (!is_asked_for) log_warning("going on without gRPC: %s", err->text);
        return !is_asked_for;
    }
    origin where = origin_of(false, host, listener_port(listener));
    log_info("gRPC is on %s%s", where.text + strlen("http://"),
             a->credentials.tls || a->credentials.grpc_tls ? ", with TLS" : "");
    if (a->credentials.keys.count == 0 && (o->grpc_address || !o->allow_http) &&
        !listener_is_loopback(listener))
        log_warning("anyone who can reach %s can use its gRPC; ask for a key with --api-key-file",
                    host);
    *out = grpc_open(listener, &(grpc_shared){a->core, &a->credentials, &a->connections,
                                              &a->draining, a->grpc_responses});
    return true;
}
