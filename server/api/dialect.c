#include "server/api/dialect.h"

#include "base/json_write.h"

static void put_member(buffer *out, const char *key, const char *text) {
    buffer_printf(out, "\"%s\":", key);
    if (text)
        json_put_string(out, bytes_of(text));
    else
        buffer_puts(out, "null");
    buffer_putc(out, ',');
}

static void put_openai(reply *r, const error *err, refusal_cause cause, const char *field) {
    static const char *const codes[ERR_KIND_COUNT] = {
        [ERR_NOT_FOUND] = "model_not_found",
        [ERR_UNAUTHORIZED] = "invalid_api_key",
        [ERR_TOO_LARGE] = "request_too_large",
        [ERR_DEADLINE] = "timeout",
    };
    buffer_puts(&r->body, "\"error\":{");
    put_member(&r->body, "message", err->text);
    put_member(&r->body, "type", r->status < 500 ? "invalid_request_error" : "server_error");
    put_member(&r->body, "param", err->kind == ERR_NOT_FOUND ? "model" : field);
    put_member(&r->body, "code", cause == CAUSE_OVERLOAD ? "overloaded" : codes[err->kind]);
    json_close(&r->body, '}');
}

static void put_tei(reply *r, const error *err, refusal_cause cause) {
    if (cause == CAUSE_TOO_LONG) r->status = 422;
    if (cause == CAUSE_OVERLOAD) r->status = 429;
    put_member(&r->body, "error", err->text);
    put_member(&r->body, "error_type",
               cause == CAUSE_EMPTY           ? "Empty"
               : cause == CAUSE_OVERLOAD      ? "Overloaded"
               : err->kind == ERR_UNAVAILABLE ? "Unhealthy"
               : r->status >= 500             ? "Backend"
                                              : "Validation");
}

static void put_mlflow(reply *r, const error *err) {
    static const char *const codes[ERR_KIND_COUNT] = {
        [ERR_NOT_FOUND] = "RESOURCE_DOES_NOT_EXIST",
        [ERR_INTERNAL] = "INTERNAL_ERROR",
        [ERR_UNAVAILABLE] = "TEMPORARILY_UNAVAILABLE",
        [ERR_DEADLINE] = "DEADLINE_EXCEEDED",
        [ERR_CANCELLED] = "CANCELLED",
        [ERR_UNAUTHORIZED] = "UNAUTHENTICATED",
        [ERR_FORBIDDEN] = "PERMISSION_DENIED",
    };
    put_member(&r->body, "error_code", codes[err->kind] ? codes[err->kind] : "BAD_REQUEST");
    put_member(&r->body, "message", err->text);
}

reply dialect_refusal(dialect d, const error *err, refusal_cause cause, const char *field) {
    reply r = reply_of_error(err);
    if (d == DIALECT_OWN) return r;
    r.body.size = 0;
    buffer_putc(&r.body, '{');
    if (d == DIALECT_OPENAI) {
        put_openai(&r, err, cause, field);
    } else if (d == DIALECT_TEI) {
        put_tei(&r, err, cause);
    } else if (d == DIALECT_MLFLOW) {
        put_mlflow(&r, err);
    } else {
        /* Cohere's key, and that of M/rerank, which takes the same body. */
        put_member(&r.body, "message", err->text);
        put_member(&r.body, "error", err->text);
    }
    json_close(&r.body, '}');
    return r;
}
