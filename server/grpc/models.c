/* The RPCs that describe the server and its models. */
#include "inference.pb-c.h"
#include "server/grpc/handlers.h"
#include "server/inference/describe.h"
#include "server/inference/resolve.h"
#include "server/protocol/reports.h"

void rpc_model_ready(grpc_request *r) {
    const Inference__ModelReadyRequest *asked = r->asked.message;
    bool is_ready = registry_check_model(r->service->registry, unpacked_text(asked->name),
                                         unpacked_text(asked->version), &(error){0});
    grpc_reply_text(r, is_ready ? "{\"ready\":true}" : "{}");
}

void rpc_server_metadata(grpc_request *r) {
    buffer json = {0};
    report_server(&json, r->service->registry);
    grpc_reply_json(r, &json);
}

static void await_model(grpc_request *r, const char *name, const char *version,
                        request_step *next) {
    error err;
    if (grpc_name_model(r, unpacked_text(name), unpacked_text(version), &err))
        request_await_model(&r->request, next);
    else
        grpc_fail(r, &err);
}

static void send_metadata(request *r) {
    buffer json = {0};
    buffer_putc(&json, '{');
    describe_metadata(&json, r->core->registry, r->model);
    buffer_putc(&json, '}');
    grpc_reply_json(grpc_request_of(r), &json);
}

void rpc_model_metadata(grpc_request *r) {
    const Inference__ModelMetadataRequest *asked = r->asked.message;
    await_model(r, asked->name, asked->version, send_metadata);
}

static void send_config(request *r) {
    buffer json = {0};
    buffer_puts(&json, "{\"config\":{");
    describe_config(&json, r->model);
    buffer_puts(&json, "}}");
    grpc_reply_json(grpc_request_of(r), &json);
}

void rpc_model_config(grpc_request *r) {
    const Inference__ModelConfigRequest *asked = r->asked.message;
    await_model(r, asked->name, asked->version, send_config);
}

void rpc_statistics(grpc_request *r) {
    const Inference__ModelStatisticsRequest *asked = r->asked.message;
    buffer json = {0};
    error err;
    if (report_statistics(&json, r->service->registry, unpacked_text(asked->name),
                          unpacked_text(asked->version), &err))
        grpc_reply_json(r, &json);
    else
        grpc_fail(r, &err);
}
