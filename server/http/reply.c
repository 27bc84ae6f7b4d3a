#include "server/http/reply.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/json_write.h"
#include "base/number.h"
#include "server/http/header_list.h"

void reply_put_header(reply *r, const char *name, bytes value) {
    header_list_put(&r->headers, bytes_of(name), value);
}

void reply_put_number(reply *r, const char *name, uint64_t value) {
    char text[NUMBER_ROOM];
    reply_put_header(r, name, (bytes){text, (size_t)(number_write_unsigned(text, value) - text)});
}

void reply_add_header(reply *r, const char *name, const char *format, ...) {
    char value[512];
    va_list args;
    va_start(args, format);
    vsnprintf(value, sizeof value, format, args);
    va_end(args);
    reply_put_header(r, name, bytes_of(value));
}

void reply_lend(reply *r, bytes data) {
    if (data.size < WORTH_LENDING)
        buffer_append(&r->body, data.data, data.size);
    else
        buffer_append(&r->loans, &(loan){r->body.size, data}, sizeof(loan));
}

size_t reply_size(const reply *r) {
    const loan *loans = (const loan *)r->loans.data;
    size_t size = r->body.size;
    for (size_t i = 0; i < r->loans.size / sizeof *loans; i++)
        size += loans[i].data.size;
    return size;
}

bytes reply_piece_at(const reply *r, size_t offset) {
    const loan *loans = (const loan *)r->loans.data;
    size_t end = r->body.size;
    for (size_t i = 0; i < r->loans.size / sizeof *loans; i++) {
        if (offset < loans[i].at) {
            end = loans[i].at;
            break;
        }
        if (offset - loans[i].at < loans[i].data.size)
            return bytes_after(loans[i].data, offset - loans[i].at);
        offset -= loans[i].data.size;
    }
    return (bytes){buffer_view(&r->body).data + offset, end - offset};
}

void reply_free(reply *r) {
    if (r->release) r->release(r->lender);
    buffer_free(&r->headers);
    buffer_free(&r->body);
    buffer_free(&r->loans);
    *r = (reply){0};
}

unsigned status_of_error(error_kind kind) {
    /* 499 is nginx's "client closed request": counted, and never read. */
    static const unsigned statuses[ERR_KIND_COUNT] = {
        [ERR_NONE] = 200,         [ERR_INVALID] = 400,     [ERR_NOT_FOUND] = 404,
        [ERR_WRONG_METHOD] = 405, [ERR_TOO_LARGE] = 413,   [ERR_UNSUPPORTED] = 415,
        [ERR_INTERNAL] = 500,     [ERR_UNAVAILABLE] = 503, [ERR_DEADLINE] = 504,
        [ERR_UNAUTHORIZED] = 401, [ERR_FORBIDDEN] = 403,   [ERR_TOO_SLOW] = 408,
        [ERR_CANCELLED] = 499,
    };
    return statuses[kind];
}

reply reply_of_error(const error *err) {
    reply r = {.status = status_of_error(err->kind), .content_type = JSON_TYPE};
    if (err->kind == ERR_UNAVAILABLE) reply_put_number(&r, "Retry-After", 1);
    if (err->kind == ERR_UNAUTHORIZED)
        reply_put_header(&r, "WWW-Authenticate", bytes_of("Bearer realm=\"inferd\""));
    buffer_puts(&r.body, "{\"error\":");
    json_put_string(&r.body, bytes_of(err->text));
    buffer_putc(&r.body, '}');
    return r;
}
