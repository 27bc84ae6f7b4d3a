#include "server/http/tcp.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>

bool tcp_delivered(int socket, uint64_t *out) {
    struct tcp_info info = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    *out = info.tcpi_bytes_acked;
    return *out > 0;
}

bool tcp_has_room(int socket) {
    struct pollfd room = {.fd = socket, .events = POLLOUT};
    return poll(&room, 1, 0) > 0 && room.revents == POLLOUT;
}

bool tcp_has_input(int socket) {
    int size = 0;
    ioctl(socket, FIONREAD, &size);
    return size > 0;
}
