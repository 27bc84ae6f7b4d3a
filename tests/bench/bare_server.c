/* The least that any HTTP server must do: it reads each request into memory, and sends back the
 * bytes of a file. It trusts its client, on loopback. Usage: bare_server PORT REPLY */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/file.h"

#define LENGTH "Content-Length:"

static bool receive(int client, buffer *request, size_t most, int flags) {
    ssize_t size = recv(client, buffer_reserve(request, most + 1), most, flags);
    request->size += (size_t)MAX(size, 0);
    return size > 0;
}

static bool read_request(int client, buffer *request) {
    const char *end;
    for (request->size = 0; !(end = strstr(buffer_text(request), "\r\n\r\n"));)
        if (!receive(client, request, KIB, 0)) return false;
    const char *length = strstr(request->data, LENGTH);
    size_t size = (size_t)(end - request->data) + strlen("\r\n\r\n") +
                  (length ? strtoul(length + strlen(LENGTH), NULL, 10) : 0);
    return request->size >= size || receive(client, request, size - request->size, MSG_WAITALL);
}

static void watch(int epoll, int socket) {
    epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {.fd = socket}});
}

static _Noreturn void serve(int listener, bytes reply) {
    int epoll = epoll_create1(0);
    struct epoll_event events[64];
    watch(epoll, listener);
    for (buffer request = {0};;)
        for (int i = 0, count = epoll_wait(epoll, events, COUNT_OF(events), -1); i < count; i++) {
            int ready = events[i].data.fd;
            if (ready == listener)
                watch(epoll, accept(listener, NULL, NULL));
            else if (!read_request(ready, &request) ||
                     send(ready, reply.data, reply.size, MSG_NOSIGNAL) < 0)
                close(ready);
        }
}

static bool listen_on(int listener, const char *port, error *err) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return (bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(listener, SOMAXCONN) == 0) ||
           error_set(err, ERR_INTERNAL, "cannot listen: %m");
}

int main(int argc, char **argv) {
    error err = {ERR_INVALID, "name a PORT and a REPLY"};
    buffer reply = {0};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (argc != 3 || listener < 0 || !file_read(argv[2], GIB, &reply, &err) ||
        !listen_on(listener, argv[1], &err)) {
        fprintf(stderr, "bare_server: %s\n", err.text);
        return EXIT_FAILURE;
    }
    serve(listener, buffer_view(&reply));
}
