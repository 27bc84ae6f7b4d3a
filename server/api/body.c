#include "server/api/body.h"

#include <stdlib.h>

#include "base/json_read.h"
#include "server/inference/request.h"

/* A length is only the client's word, so no more than this is set aside on it. */
#define MOST_RESERVED (8 * MIB)
/* Routes that run no model read their bodies on the loop thread, and some need no key. */
#define MOST_WITHOUT_MODEL (256 * KIB)

static bool fail_too_large(const body *b, error *err) {
    return error_set(err, ERR_TOO_LARGE, "the body is over the limit of %zu bytes (%s)", b->limit,
                     b->limit_reason);
}

static bool read_split(body *b, const char *header, error *err) {
    if (!header) return true;
    size_t digits = strspn(header, "0123456789");
    b->split = strtoull(header, NULL, 10);
    return (digits > 0 && digits < 19 && header[digits + strspn(header + digits, " \t")] == '\0') ||
           error_set(err, ERR_INVALID, SPLIT_HEADER " must be a number of bytes, not '%.40s'",
                     header);
}

static bool make_binary_room(body *b, size_t length, error *err) {
    if (b->split > length)
        return error_set(err, ERR_INVALID, SPLIT_HEADER " is %zu, but the body has only %zu bytes",
                         b->split, length);
    b->binary.data = shared_arena_alloc(b->arena, length - b->split, err);
    if (b->binary.data) b->binary.size = length - b->split;
    return b->binary.data;
}

bool body_open(body *b, api *a, const exchange *x, const route *r, error *err) {
    *b = (body){
        .split = NO_SPLIT, .arena = a->registry->inputs, .limit = a->registry->options->max_body};
    b->limit_reason = "--max-body";
    if (!route_is(r, RUNS_MODEL) && b->limit > MOST_WITHOUT_MODEL) {
        b->limit = MOST_WITHOUT_MODEL;
        b->limit_reason = "for a route that runs no model";
    }
    claim_init(&b->claim, &a->requests);
    uint64_t length = exchange_length(x);
    if ((length > 0 && !encoding_find(exchange_header(x, "Content-Encoding"), &b->encoding, err)) ||
        (route_is(r, TAKES_TENSORS) && !read_split(b, exchange_header(x, SPLIT_HEADER), err)))
        return false;
    if (length == UNKNOWN_LENGTH) return true;
    if (length > b->limit) return fail_too_large(b, err);
    if (!budget_check_room(&a->requests, length, err)) return false;

    bool diverts = b->split != NO_SPLIT && b->encoding == ENCODING_NONE;
    buffer_reserve(&b->text, MIN(diverts ? b->split : length, MOST_RESERVED) + JSON_PADDING);
    return !diverts || make_binary_room(b, length, err);
}

bool body_append(body *b, bytes piece, error *err) {
    if (piece.size > b->limit - b->arrived) return fail_too_large(b, err);
    if (!claim_resize(&b->claim, b->arrived + piece.size, err)) return false;

    size_t as_text = b->binary.data ? MIN(piece.size, b->split - b->text.size) : piece.size;
    buffer_append(&b->text, piece.data, as_text);
    if (as_text < piece.size)
        memcpy((char *)b->binary.data + (b->arrived + as_text - b->split), piece.data + as_text,
               piece.size - as_text);
    b->arrived += piece.size;
    return true;
}

void body_free(body *b) {
    if (b->binary.data)
        shared_arena_free(b->arena, shared_arena_span(b->arena, b->binary.data, b->binary.size));
    if (b->claim.budget) claim_release(&b->claim);
    buffer_free(&b->text);
    *b = (body){0};
}

static bool awaits_split(const body *b) {
    return b->split != NO_SPLIT && !b->binary.data;
}

size_t body_settling_cost(const body *b) {
    return b->encoding != ENCODING_NONE ? ALWAYS_HEAVY : awaits_split(b) ? b->text.size / 16 : 0;
}

bool body_settle(body *b, error *err) {
    if (b->encoding != ENCODING_NONE) {
        buffer packed = b->text;
        b->text = (buffer){0};
        bool ok = inflate_body(b->encoding, buffer_view(&packed), b->limit, &b->text, err);
        buffer_free(&packed);
        if (!ok && err->kind == ERR_TOO_LARGE)
            return fail_too_large(b, err) || error_within(err, "once decompressed");
        if (!ok) return false;
    }
    if (awaits_split(b)) {
        if (!make_binary_room(b, b->text.size, err)) return false;
        memcpy((char *)b->binary.data, buffer_view(&b->text).data + b->split, b->binary.size);
        b->text.size = b->split;
    }
    memset(buffer_reserve(&b->text, JSON_PADDING), 0, JSON_PADDING);
    return true;
}

bool body_claim(body *b, size_t more, error *err) {
    return claim_resize(&b->claim, b->text.size + b->binary.size + more, err);
}
