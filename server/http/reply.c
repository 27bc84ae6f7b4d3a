#include "server/http/reply.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/json_write.h"

#define WORTH_LENDING (16 * KIB)

void reply_add_header(reply *r, const char *name, const char *format, ...) {
    char value[512];
    va_list args;
    va_start(args, format);
    vsnprintf(value, sizeof value, format, args);
    va_end(args);
    buffer_append(&r->headers, name, strlen(name) + 1);
    buffer_append(&r->headers, value, strlen(value) + 1);
}

void reply_lend(reply *r, bytes data) {
    if (data.size < WORTH_LENDING)
        buffer_append(&r->body, data.data, data.size);
    else
        buffer_append(&r->loans, &(loan){r->body.size, data}, sizeof(loan));
}

void reply_free(reply *r) {
    if (r->release) r->release(r->lender);
    buffer_free(&r->headers);
    buffer_free(&r->body);
    buffer_free(&r->loans);
    *r = (reply){0};
}

reply reply_of_error(const error *err) {
    static const unsigned statuses[ERR_KIND_COUNT] = {
        [ERR_INVALID] = 400,      [ERR_NOT_FOUND] = 404,
        [ERR_WRONG_METHOD] = 405, [ERR_TOO_LARGE] = 413,
        [ERR_UNSUPPORTED] = 415,  [ERR_INTERNAL] = 500,
        [ERR_UNAVAILABLE] = 503,  [ERR_DEADLINE] = 504,
        [ERR_CANCELLED] = 499, /* nginx's "client closed request": counted, and never read */
    };
    reply r = {.status = statuses[err->kind], .content_type = JSON_TYPE};
    if (err->kind == ERR_UNAVAILABLE) reply_add_header(&r, "Retry-After", "1");
    buffer_puts(&r.body, "{\"error\":");
    json_put_string(&r.body, bytes_of(err->text));
    buffer_putc(&r.body, '}');
    return r;
}
