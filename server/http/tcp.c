#include "server/http/tcp.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>

uint64_t tcp_delivered(int socket) {
    struct tcp_info info = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_acked;
}

bool tcp_has_left(int socket) {
    return poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0;
}
