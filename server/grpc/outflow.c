#include "server/grpc/outflow.h"

void outflow_init(outflow *out) {
    *out = (outflow){0};
    list_init(&out->responses);
}

static size_t uncharged_size(const response *r) {
    return r->reply.release ? 0 : sizeof *r + r->reply.body.capacity;
}

void outflow_add(outflow *out, response *r) {
    list_append(&out->responses, &r->link);
    out->unsent += reply_size(&r->reply);
    out->uncharged += uncharged_size(r);
}

response *outflow_send(outflow *out, h2_socket *to, size_t *size) {
    response *r = LIST_FIRST(&out->responses, response, link);
    size_t whole = reply_size(&r->reply);
    while (*size > 0 && out->offset < whole) {
        bytes piece = reply_piece_at(&r->reply, out->offset);
        piece.size = MIN(piece.size, *size);
        socket_lend(to, piece);
        *size -= piece.size;
        out->offset += piece.size;
        out->sent += piece.size;
        out->unsent -= piece.size;
    }
    if (out->offset < whole) return NULL;
    list_remove(&r->link);
    out->uncharged -= uncharged_size(r);
    out->offset = 0;
    out->pace = (pace){0};
    return r;
}

void outflow_clear(outflow *out, list *spent) {
    list_splice(spent, &out->responses);
    out->unsent = out->uncharged = out->offset = 0;
}

bool outflow_check(outflow *out, const options *o, bool is_excused, uint64_t now, error *err) {
    if (out->unsent == 0) return true;
    if (!pace_is_kept(&out->pace, out->sent, o->client_timeout, now) && !is_excused)
        return error_set(err, ERR_TOO_SLOW,
                         "the reply was read at under %d bytes a second for %g seconds "
                         "(--client-timeout)",
                         SLOWEST_PACE, clock_seconds(o->client_timeout));
    uint64_t allowed = MAX(o->timeout, o->client_timeout);
    return now - out->pace.began < allowed ||
           error_set(err, ERR_TOO_SLOW, "the reply was not read within %g seconds (--timeout)",
                     clock_seconds(allowed));
}
