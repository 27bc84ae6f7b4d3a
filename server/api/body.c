#include "server/api/body.h"

#include <stdlib.h>

#include "base/json_read.h"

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

static bool check_split(const body *b, size_t length, error *err) {
    return b->split == NO_SPLIT || b->split <= length ||
           error_set(err, ERR_INVALID, SPLIT_HEADER " is %zu, but the body has only %zu bytes",
                     b->split, length);
}

bool body_open(body *b, request *r, const exchange *x, const route *to, error *err) {
    const registry *reg = r->core->registry;
    *b = (body){.split = NO_SPLIT,
                .request = r,
                .arena = reg->inputs,
                .declared = exchange_length(x),
                .limit = reg->options->max_body,
                .limit_reason = "--max-body"};
    if (!route_is(to, RUNS_MODEL) && b->limit > MOST_WITHOUT_MODEL) {
        b->limit = MOST_WITHOUT_MODEL;
        b->limit_reason = "for a route that runs no model";
    }
    if ((b->declared > 0 &&
         !encoding_find(exchange_header(x, "Content-Encoding"), &b->encoding, err)) ||
        (route_is(to, TAKES_TENSORS) && !read_split(b, exchange_header(x, SPLIT_HEADER), err)))
        return false;
    if (b->declared == UNKNOWN_LENGTH) return true;
    if (b->declared > b->limit) return fail_too_large(b, err);
    return request_check_room(r, b->declared, err) &&
           (b->encoding != ENCODING_NONE || check_split(b, b->declared, err));
}

static bool set_charge(body *b, size_t size, error *err) {
    if (size < b->charged)
        request_refund(b->request, b->charged - size);
    else if (!request_charge(b->request, size - b->charged, err))
        return false;
    b->charged = size;
    return true;
}

static bool awaits_split(const body *b) {
    return b->split != NO_SPLIT && !b->binary.data;
}

/* Moves what has come beyond the split to a block that has room for all of it. */
static bool divert(body *b, size_t length, error *err) {
    char *block = shared_arena_alloc(b->arena, length - b->split, err);
    if (!block) return false;
    b->binary = (bytes){block, length - b->split};
    if (b->text.size <= b->split) return true;
    buffer whole = b->text;
    b->text = (buffer){0};
    memcpy(block, whole.data + b->split, whole.size - b->split);
    bool ok = buffer_try_reserve(&b->text, b->split + JSON_PADDING, err);
    if (ok) buffer_append(&b->text, whole.data, b->split);
    buffer_free(&whole);
    return ok;
}

/* Addresses are set aside only as far as the length is trusted. */
static bool append_text(body *b, bytes piece, error *err) {
    size_t size = b->text.size + piece.size;
    size_t all = b->binary.data ? b->split : b->declared;
    size_t expected = b->declared == UNKNOWN_LENGTH ? 2 * size : MIN(all, UPLOAD_TRUST * size);
    /* The sooner it has its whole room, the less there is to move. */
    if ((size > b->text.capacity || (expected == all && b->split == NO_SPLIT)) &&
        !buffer_try_reserve(&b->text, expected + JSON_PADDING - b->text.size, err))
        return false;
    buffer_append(&b->text, piece.data, piece.size);
    return true;
}

bool body_append(body *b, bytes piece, error *err) {
    size_t arrived = b->arrived + piece.size;
    if (piece.size > b->limit - b->arrived) return fail_too_large(b, err);
    if (b->declared != UNKNOWN_LENGTH &&
        !request_note_upload(b->request, arrived, b->declared, err))
        return false;
    bool diverts =
        awaits_split(b) && b->encoding == ENCODING_NONE && b->declared <= UPLOAD_TRUST * arrived;
    if (!set_charge(b, arrived, err) || (diverts && !divert(b, b->declared, err))) return false;

    size_t as_text = b->binary.data ? MIN(piece.size, b->split - b->text.size) : piece.size;
    if (!append_text(b, (bytes){piece.data, as_text}, err)) return false;
    if (as_text < piece.size)
        memcpy((char *)b->binary.data + (b->arrived + as_text - b->split), piece.data + as_text,
               piece.size - as_text);
    b->arrived = arrived;
    return true;
}

void body_free(body *b) {
    if (b->binary.data)
        shared_arena_free(b->arena, shared_arena_span(b->arena, b->binary.data, b->binary.size));
    buffer_free(&b->text);
    *b = (body){0};
}

size_t body_settling_cost(const body *b) {
    return b->encoding != ENCODING_NONE ? ALWAYS_HEAVY : awaits_split(b) ? b->text.size / 16 : 0;
}

static bool make_room(void *context, buffer *out, size_t more, error *err) {
    body *b = context;
    return set_charge(b, b->arrived + out->size + more, err) &&
           buffer_try_reserve(out, more + JSON_PADDING, err);
}

static bool decompress(body *b, error *err) {
    buffer packed = b->text;
    b->text = (buffer){0};
    inflate_room room = {b->limit, make_room, b};
    inflate_result result = inflate_body(b->encoding, buffer_view(&packed), &room, &b->text, err);
    buffer_free(&packed);
    if (result == INFLATE_PAST_LIMIT)
        return fail_too_large(b, err) || error_within(err, "once decompressed");
    return result == INFLATE_DONE;
}

bool body_settle(body *b, error *err) {
    if (b->encoding != ENCODING_NONE && !decompress(b, err)) return false;
    size_t size = b->text.size;
    if (awaits_split(b) &&
        !(check_split(b, size, err) && set_charge(b, 2 * size, err) && divert(b, size, err)))
        return false;
    if (!buffer_try_reserve(&b->text, JSON_PADDING, err)) return false;
    memset(b->text.data + b->text.size, 0, JSON_PADDING);
    return set_charge(b, b->text.size + b->binary.size, err);
}

void body_drop_text(body *b) {
    buffer_free(&b->text);
    set_charge(b, b->binary.size, &(error){0});
}
