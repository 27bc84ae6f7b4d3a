#include "ipc/message.h"

#include <errno.h>
#include <sys/socket.h>

void message_begin(buffer *b, message_kind kind) {
    b->size = 0;
    buffer_append(b, &(message_header){.kind = kind}, sizeof(message_header));
}

bytes message_end(buffer *b) {
    ((message_header *)b->data)->size = (uint32_t)(b->size - sizeof(message_header));
    return buffer_view(b);
}

void message_put(buffer *b, uint64_t number) {
    buffer_append(b, &number, sizeof number);
}

uint64_t message_get(message *m) {
    uint64_t number = 0;
    m->bad |= m->rest.size < sizeof number;
    if (m->bad) return 0;
    memcpy(&number, m->rest.data, sizeof number);
    m->rest = bytes_after(m->rest, sizeof number);
    return number;
}

uint64_t message_get_below(message *m, uint64_t limit) {
    uint64_t number = message_get(m);
    m->bad |= number >= limit;
    return m->bad ? 0 : number;
}

size_t message_get_count(message *m) {
    return message_get_below(m, m->rest.size / sizeof(uint64_t));
}

void message_put_text(buffer *b, const char *text) {
    buffer_append(b, text, strlen(text) + 1);
}

const char *message_get_text(message *m) {
    const char *text = m->rest.data, *end = memchr(text, '\0', m->rest.size);
    m->bad |= !end;
    if (m->bad) return "";
    m->rest = bytes_after(m->rest, (size_t)(end - text) + 1);
    return text;
}

void message_put_shape(buffer *b, const shape *s) {
    message_put(b, s->rank);
    buffer_append(b, s->dims, s->rank * sizeof *s->dims);
}

void message_get_shape(message *m, shape *out) {
    out->rank = message_get_below(m, MAX_RANK + 1);
    for (size_t axis = 0; axis < out->rank; axis++)
        out->dims[axis] = (int64_t)message_get(m);
}

static span get_span(message *m) {
    uint64_t offset = message_get(m);
    return (span){offset, message_get(m)};
}

void message_put_spans(buffer *b, bytes spans) {
    message_put(b, spans.size / sizeof(span));
    buffer_append(b, spans.data, spans.size);
}

void message_free_spans(message *m, shared_arena *a) {
    for (size_t count = message_get_count(m); count > 0; count--) {
        span block = get_span(m);
        m->bad = m->bad || !shared_arena_free(a, block);
    }
}

void message_put_tensor(buffer *b, const shared_arena *a, const tensor *t) {
    span where = shared_arena_span(a, t->data, t->size);
    message_put(b, t->type);
    message_put_shape(b, &t->shape);
    buffer_append(b, &where, sizeof where);
}

void message_get_tensor(message *m, const shared_arena *a, tensor *out) {
    out->type = (datatype)message_get_below(m, TYPE_COUNT);
    message_get_shape(m, &out->shape);
    span where = get_span(m);
    out->data = shared_arena_view(a, where);
    out->size = where.size;
    bool aligned = where.offset % MAX(datatype_width(out->type), 1) == 0;
    m->bad = m->bad || !out->data || !aligned || !tensor_is_whole(out);
}

void message_fail(buffer *b, const error *err) {
    message_begin(b, MSG_FAILED);
    message_put(b, err->kind);
    message_put_text(b, err->text);
}

void message_get_error(message *m, error *out) {
    error_kind kind = (error_kind)message_get_below(m, ERR_KIND_COUNT);
    m->bad |= kind == ERR_NONE;
    const char *text = message_get_text(m);
    error_format(out, kind, "%s", *text ? text : "the runner failed, and named no cause");
}

bool message_send(int socket, buffer *b) {
    for (bytes rest = message_end(b); rest.size > 0;) {
        ssize_t sent = send(socket, rest.data, rest.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        rest = bytes_after(rest, (size_t)MAX(sent, 0));
    }
    return true;
}

static bool receive_exactly(int socket, void *into, size_t size, int *fd) {
    for (struct iovec rest = {into, size}; rest.iov_len > 0;) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
        struct msghdr packet = {.msg_iov = &rest,
                                .msg_iovlen = 1,
                                .msg_control = control,
                                .msg_controllen = sizeof control};
        ssize_t got = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return false;

        struct cmsghdr *rights = CMSG_FIRSTHDR(&packet);
        if (rights && fd) memcpy(fd, CMSG_DATA(rights), sizeof *fd);
        rest = (struct iovec){(char *)rest.iov_base + got, rest.iov_len - (size_t)got};
    }
    return true;
}

bool message_receive(int socket, buffer *storage, message *out, int *fd) {
    message_header header;
    if (fd) *fd = -1;
    if (!receive_exactly(socket, &header, sizeof header, fd)) return false;
    storage->size = 0;
    char *body = buffer_reserve(storage, header.size);
    *out = (message){.kind = (message_kind)header.kind, .rest = {body, header.size}};
    return receive_exactly(socket, body, header.size, NULL);
}
