/* The RPCs of the repository: its index, loading and unloading. */
#include "inference.pb-c.h"
#include "server/grpc/handlers.h"
#include "server/protocol/control.h"
#include "server/protocol/reports.h"

static bool check_repository(const char *name, error *err) {
    return unpacked_text(name).size == 0 ||
           error_set(err, ERR_UNSUPPORTED, "'repository_name' is not supported; leave it empty");
}

static void send_index(request *r) {
    const Inference__RepositoryIndexRequest *asked = grpc_request_of(r)->asked.message;
    buffer json = {0};
    buffer_puts(&json, "{\"models\":");
    report_index(&json, r->core->registry, asked->ready);
    buffer_putc(&json, '}');
    grpc_reply_json(grpc_request_of(r), &json);
}

void rpc_index(grpc_request *r) {
    const Inference__RepositoryIndexRequest *asked = r->asked.message;
    error err;
    if (check_repository(asked->repository_name, &err))
        control_await_index(&r->request, send_index);
    else
        grpc_fail(r, &err);
}

static parameter parameter_of(const char *key, const Inference__ModelRepositoryParameter *value) {
    parameter p = {.name = unpacked_text(key), .text = bytes_of("empty")};
    switch (value ? value->parameter_choice_case : 0) {
        case INFERENCE__MODEL_REPOSITORY_PARAMETER__PARAMETER_CHOICE_BOOL_PARAM:
            p.kind = PARAMETER_BOOL;
            p.is_true = value->bool_param;
            break;
        case INFERENCE__MODEL_REPOSITORY_PARAMETER__PARAMETER_CHOICE_INT64_PARAM:
            parameter_set_signed(&p, value->int64_param);
            break;
        case INFERENCE__MODEL_REPOSITORY_PARAMETER__PARAMETER_CHOICE_STRING_PARAM:
            p.kind = PARAMETER_TEXT;
            p.text = unpacked_text(value->string_param);
            break;
        case INFERENCE__MODEL_REPOSITORY_PARAMETER__PARAMETER_CHOICE_BYTES_PARAM:
            p.text = bytes_of("bytes");
            break;
        default: break;
    }
    return p;
}

static void reply_done(request *r) {
    grpc_reply_text(grpc_request_of(r), "{}");
}

/* The two messages have the same fields, so the table gives both methods this type. */
static void obey(grpc_request *r, void (*act)(request *, const control_order *, request_step *)) {
    const Inference__RepositoryModelLoadRequest *asked = r->asked.message;
    control_order order = {0};
    error err;
    bool ok = check_repository(asked->repository_name, &err) &&
              control_check_mode(r->service->registry->options, &err) &&
              grpc_name_model(r, unpacked_text(asked->model_name), bytes_of(""), &err);
    for (size_t n = 0; ok && n < asked->n_parameters; n++) {
        parameter p = parameter_of(asked->parameters[n]->key, asked->parameters[n]->value);
        ok = control_set_parameter(&order, &p, &err);
    }
    if (ok)
        act(&r->request, &order, reply_done);
    else
        grpc_fail(r, &err);
}

void rpc_load(grpc_request *r) {
    obey(r, control_load);
}

void rpc_unload(grpc_request *r) {
    obey(r, control_unload);
}
