#include "server/http/hangups.h"

#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_PER_TURN = 256 };

static void on_events(uv_poll_t *poll, int status, int ready) {
    (void)status, (void)ready;
    hangup_watch *w = poll->data;
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(w->epoll, events, EVENTS_PER_TURN, 0);
    for (int i = 0; i < count; i++) {
        hangup *h = events[i].data.ptr;
        h->is_gone = events[i].events & (EPOLLHUP | EPOLLERR);
        if (h->fin_at) continue;
        h->fin_at = loop_time();
        list_append(&w->half_closed, &h->link);
    }
}

bool hangups_open(hangup_watch *w) {
    list_init(&w->half_closed);
    if ((w->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0) return false;
    uv_poll_init(loop_current(), w->poll = loop_new_handle(UV_POLL, w), w->epoll);
    uv_poll_start(w->poll, UV_READABLE, on_events);
    return true;
}

void hangups_close(hangup_watch *w) {
    loop_free_handle(w->poll);
    close(w->epoll);
}

/* libuv can wait for a FIN too, but would then report it at every turn, or miss the reset. */
void hangups_add(hangup_watch *w, int socket, hangup *out) {
    *out = (hangup){.socket = socket};
    list_init(&out->link);
    epoll_ctl(w->epoll, EPOLL_CTL_ADD, socket,
              &(struct epoll_event){EPOLLRDHUP | EPOLLET, {.ptr = out}});
}

void hangups_remove(hangup_watch *w, hangup *h) {
    /* Closing the socket is not enough, while a child that is being started holds a copy. */
    epoll_ctl(w->epoll, EPOLL_CTL_DEL, h->socket, NULL);
    list_remove(&h->link);
}

/* This only wakes those who poll: the direction is already closed, and unread bytes stay. */
void hangups_repeat(hangup_watch *w) {
    LIST_EACH (&w->half_closed, hangup, link, h)
        shutdown(h->socket, SHUT_RD);
}
