#include "server/runners/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/event/loop.h"

struct channel {
    uv_poll_t poll;
    int socket;
    channel_handler *handler; /* NULL once there is nothing more to tell */
    void *owner;
    buffer in, out;
};

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(channel *c) {
    uv_poll_start(&c->poll, UV_READABLE | (c->out.size > 0 ? UV_WRITABLE : 0), on_ready);
}

channel *channel_open(channel_handler *handler, void *owner, int *peer, error *err) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        error_format(err, error_kind_or(ERR_INTERNAL), "cannot open a socket to the runner: %m%s",
                     errno == EMFILE ? "; raise the limit (ulimit -n)" : "");
        return NULL;
    }
    channel *c = xmalloc(sizeof *c);
    *c = (channel){.socket = pair[0], .handler = handler, .owner = owner};
    *peer = pair[1];
    uv_poll_init(uv_default_loop(), &c->poll, c->socket);
    watch(c);
    return c;
}

static void on_closed(uv_handle_t *handle) {
    channel *c = CONTAINER_OF(handle, channel, poll);
    buffer_free(&c->in);
    buffer_free(&c->out);
    free(c);
}

void channel_close(channel *c) {
    if (!c) return;
    c->handler = NULL;
    uv_close((uv_handle_t *)&c->poll, on_closed);
    close(c->socket);
}

static void consume(buffer *b, size_t size) {
    b->size -= size;
    memmove(b->data, b->data + size, b->size);
}

static bool flush(channel *c, int fd) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){c->out.data, c->out.size}, .msg_iovlen = 1};
    if (fd >= 0) {
        struct cmsghdr *rights = (struct cmsghdr *)control;
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
        packet.msg_control = control;
        packet.msg_controllen = sizeof control;
    }
    ssize_t sent = sendmsg(c->socket, &packet, MSG_NOSIGNAL);
    if (sent < 0) return errno == EAGAIN && fd < 0;
    consume(&c->out, (size_t)sent);
    return true;
}

bool channel_send(channel *c, buffer *b, int fd) {
    /* A descriptor travels with the first byte that is sent, which must be its own message's. */
    if (!c->handler || (fd >= 0 && c->out.size > 0)) return false;
    bytes whole = message_end(b);
    buffer_append(&c->out, whole.data, whole.size);
    if (!flush(c, fd)) return false;
    if (c->out.size > 0) watch(c);
    return true;
}

static void report_end(channel *c) {
    channel_handler *handler = c->handler;
    c->handler = NULL;
    uv_poll_stop(&c->poll);
    handler(c->owner, NULL);
}

static void deliver(channel *c) {
    message_header header;
    while (c->handler && c->in.size >= sizeof header) {
        memcpy(&header, c->in.data, sizeof header);
        if (header.size > MESSAGE_MAX_SIZE) report_end(c);
        if (!c->handler || c->in.size - sizeof header < header.size) return;
        message m = {(message_kind)header.kind, {c->in.data + sizeof header, header.size}, false};
        c->handler(c->owner, &m);
        consume(&c->in, sizeof header + header.size);
    }
}

/* Returns whether anything came. */
static bool receive(channel *c) {
    char *room = buffer_reserve(&c->in, KIB);
    ssize_t got = recv(c->socket, room, c->in.capacity - c->in.size, 0);
    if (got > 0) {
        c->in.size += (size_t)got;
        deliver(c);
    } else if (got == 0 || errno != EAGAIN) {
        report_end(c);
    }
    return got > 0;
}

void channel_drain(channel *c) {
    while (c->handler && receive(c))
        continue;
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    channel *c = CONTAINER_OF(poll, channel, poll);
    if (status < 0) {
        channel_drain(c);
        return;
    }
    if (events & UV_WRITABLE) {
        if (!flush(c, -1)) c->out.size = 0;
        watch(c);
    }
    if (events & UV_READABLE) receive(c);
}
