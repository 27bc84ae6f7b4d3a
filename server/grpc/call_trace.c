#include "server/grpc/call_trace.h"

#include "server/http/request_id.h"
#include "server/inference/trace.h"

void grpc_trace_begin(request *r, const metadata *m) {
    tracer *all = r->core->tracer;
    if (!all) return;
    trace *t = r->trace =
        trace_begin(all, metadata_bytes(m, META_TRACEPARENT), metadata_bytes(m, META_TRACESTATE));
    if (!t) return;
    const char *name = m->method->path + 1, *slash = strchr(name, '/');
    trace_set_name(t, "%s", name);
    trace_set_text(t, "rpc.system", bytes_of("grpc"));
    trace_set_text(t, "rpc.service", (bytes){name, (size_t)(slash - name)});
    trace_set_text(t, "rpc.method", bytes_of(slash + 1));
    bytes id = metadata_bytes(m, META_REQUEST_ID);
    if (request_id_is_sane(id)) trace_set_text(t, "inferd.request_id", id);
}

void grpc_trace_end(const request *r, rpc_status status) {
    if (!r->trace) return;
    trace_set_number(r->trace, "rpc.grpc.status_code", status);
    if (status == RPC_DEADLINE_EXCEEDED || status == RPC_UNIMPLEMENTED || status == RPC_INTERNAL ||
        status == RPC_UNAVAILABLE)
        trace_blame_server(r->trace);
}
