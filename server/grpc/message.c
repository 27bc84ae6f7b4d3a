#include "server/grpc/message.h"

#include <endian.h>
#include <stdlib.h>

/* What comes before the first raw tensor is seldom longer. */
#define LONGEST_ENVELOPE (8 * KIB)

static bool fail_too_large(const message_terms *terms, error *err) {
    return error_set(err, ERR_TOO_LARGE, "the message is over the limit of %zu bytes (%s)",
                     terms->limit, terms->limit_reason);
}

static bool check_prefix(const message_terms *terms, uint8_t flag, size_t size, error *err) {
    if (flag > 1)
        return error_set(err, ERR_INTERNAL, "a message begins with the byte 0 or 1, not %u", flag);
    if (size > terms->limit) return fail_too_large(terms, err);
    return charge_check(&(charge){.share = terms->share}, size, 0, err);
}

static rpc_message *begin(const message_reader *r, error *err) {
    uint32_t length;
    memcpy(&length, r->prefix + 1, sizeof length);
    if (!check_prefix(r->terms, (uint8_t)r->prefix[0], be32toh(length), err)) return NULL;
    rpc_message *m = xmalloc(sizeof *m);
    *m = (rpc_message){.size = be32toh(length), .is_compressed = r->prefix[0], .terms = r->terms};
    m->is_placed = !r->terms->arena || m->is_compressed || m->size <= CHARGE_FREE;
    charge_init(&m->charge, r->terms->share);
    upload_init(&m->upload);
    return m;
}

/* Moves it to the arena if it has raw tensors, and so that the first of them is aligned. */
static bool place(rpc_message *m, error *err) {
    m->is_placed = true;
    size_t offset;
    if (!wire_find_content((bytes){m->heap.data, LONGEST_ENVELOPE}, RAW_INPUT_CONTENTS, &offset))
        return true;
    m->shift = -offset % ARENA_ALIGNMENT;
    if (!(m->block = shared_arena_alloc(m->terms->arena, m->shift + m->size, err))) return false;
    memcpy(m->block + m->shift, m->heap.data, m->arrived);
    buffer_free(&m->heap);
    return true;
}

/* Addresses are set aside only as far as the length is trusted. */
static bool append_to_heap(rpc_message *m, bytes piece, error *err) {
    size_t size = m->heap.size + piece.size;
    size_t room = m->is_placed ? MIN(m->size, UPLOAD_TRUST * size) : MIN(m->size, 2 * size);
    if (size > m->heap.capacity && !buffer_try_reserve(&m->heap, room - m->heap.size, err))
        return false;
    buffer_append(&m->heap, piece.data, piece.size);
    return true;
}

static message_gap gap_of(const rpc_message *m) {
    return (message_gap){m->size - m->arrived, m->block ? m->block + m->shift + m->arrived : NULL};
}

message_gap message_reader_gap(const message_reader *r) {
    return r->arriving ? gap_of(r->arriving) : (message_gap){0};
}

static bool append(rpc_message *m, bytes piece, error *err) {
    size_t arrived = m->arrived + piece.size;
    bool is_upload = m->terms->uploads && m->size > CHARGE_FREE;
    if ((is_upload &&
         !upload_note(&m->upload, m->terms->uploads, &m->charge, arrived, m->size, err)) ||
        !charge_resize(&m->charge, arrived, err))
        return false;
    char *to = gap_of(m).place;
    if (!to && !append_to_heap(m, piece, err)) return false;
    if (to && to != piece.data) memcpy(to, piece.data, piece.size);
    m->arrived = arrived;
    return m->is_placed || arrived < MAX(LONGEST_ENVELOPE, m->size / UPLOAD_TRUST) || place(m, err);
}

static bytes take(bytes *data, size_t most) {
    bytes piece = {data->data, MIN(data->size, most)};
    *data = bytes_after(*data, piece.size);
    return piece;
}

bool message_read(message_reader *r, bytes *data, rpc_message **out, error *err) {
    *out = NULL;
    if (!r->arriving) {
        bytes piece = take(data, MESSAGE_PREFIX - r->prefix_size);
        memcpy(r->prefix + r->prefix_size, piece.data, piece.size);
        r->prefix_size += piece.size;
        if (r->prefix_size < MESSAGE_PREFIX) return true;
        if (!(r->arriving = begin(r, err))) return false;
    }
    rpc_message *m = r->arriving;
    if (!append(m, take(data, m->size - m->arrived), err)) return false;
    if (m->arrived < m->size) return true;
    *out = m;
    *r = (message_reader){.terms = r->terms};
    return true;
}

void message_reader_clear(message_reader *r) {
    message_free(r->arriving);
    *r = (message_reader){.terms = r->terms};
}

bytes message_content(const rpc_message *m) {
    return m->block ? (bytes){m->block + m->shift, m->size} : buffer_view(&m->heap);
}

static bool make_room(void *context, buffer *out, size_t more, error *err) {
    rpc_message *m = context;
    return charge_resize(&m->charge, m->size + out->size + more, err) &&
           buffer_try_reserve(out, more, err);
}

bool message_inflate(rpc_message *m, body_encoding how, error *err) {
    if (how == ENCODING_NONE)
        return error_set(err, ERR_INTERNAL,
                         "the message is marked as compressed, but the call has no grpc-encoding");
    buffer packed = m->heap;
    m->heap = (buffer){0};
    inflate_room room = {m->terms->limit, make_room, m};
    inflate_result result = inflate_body(how, buffer_view(&packed), &room, &m->heap, err);
    buffer_free(&packed);
    if (result == INFLATE_PAST_LIMIT)
        return fail_too_large(m->terms, err) || error_within(err, "once decompressed");
    if (result == INFLATE_FAILED && err->kind == ERR_INVALID)
        return error_set(err, ERR_INTERNAL,
                         "the message is not whole %s data, as its grpc-encoding says",
                         how == ENCODING_GZIP ? "gzip" : "deflate");
    return result == INFLATE_DONE && charge_resize(&m->charge, m->heap.size, err);
}

bool message_charge_to(rpc_message *m, request *r, error *err) {
    return charge_resize(&m->charge, 0, err) && request_charge(r, message_content(m).size, err);
}

void message_free(rpc_message *m) {
    if (!m) return;
    shared_arena *arena = m->terms->arena;
    if (m->block) shared_arena_free(arena, shared_arena_span(arena, m->block, m->shift + m->size));
    buffer_free(&m->heap);
    if (m->arrived < m->size) upload_end(&m->upload);
    if (m->charge.size > CHARGE_FREE) charge_force(&m->charge, 0);
    free(m);
}
