#include "server/inference/charged_buffer.h"

/* So much is each thread's own, so that a full ledger cannot fail an ordinary result. */
#define UNCHARGED (256 * KIB)

bool charged_reserve(charged_buffer *b, size_t more, error *err) {
    buffer *data = &b->data;
    if (data->capacity - data->size >= more) return true;
    size_t room = MAX(more, data->size), total = data->size + room;
    if (total > UNCHARGED && total > b->charged) {
        if (!request_charge(b->request, total - b->charged, err)) return false;
        b->charged = total;
    }
    return buffer_try_reserve(data, room, err);
}

bool charged_append(charged_buffer *b, const void *data, size_t size, error *err) {
    if (!charged_reserve(b, size, err)) return false;
    buffer_append(&b->data, data, size);
    return true;
}

buffer charged_take(charged_buffer *b) {
    buffer data = b->data;
    if (b->charged > 0) request_refund(b->request, b->charged);
    *b = (charged_buffer){.request = b->request};
    return data;
}

void charged_free(charged_buffer *b) {
    buffer data = charged_take(b);
    buffer_free(&data);
}
