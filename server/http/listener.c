#include "server/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

origin origin_of(bool tls, const char *host, unsigned port) {
    origin out;
    bool is_bare_v6 = strchr(host, ':') && *host != '[';
    snprintf(out.text, sizeof out.text, "http%s://%s%.255s%s:%u", tls ? "s" : "",
             is_bare_v6 ? "[" : "", host, is_bare_v6 ? "]" : "", port);
    return out;
}

static int listen_at(const struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;

    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* "localhost" is both; IPv4 is the one that every client tries. */
static const struct addrinfo *prefer_v4(const struct addrinfo *addresses) {
    for (const struct addrinfo *a = addresses; a; a = a->ai_next)
        if (a->ai_family == AF_INET) return a;
    return addresses;
}

static void explain(const char *host, unsigned port, const char *flag, error *err) {
    char cure[80] = "";
    int cause = errno;
    if (cause == EADDRINUSE)
        snprintf(cure, sizeof cure, "; stop what is using it, or choose another with %s", flag);
    if (cause == EACCES) snprintf(cure, sizeof cure, "; choose a %s above 1023", flag);
    if (cause == EADDRNOTAVAIL) snprintf(cure, sizeof cure, "; name an address of this machine");
    error_format(err, ERR_INTERNAL, "cannot listen on %s port %u: %s%s", host, port,
                 strerror(cause), cure);
}

static struct addrinfo *resolve(const char *host, unsigned port, error *err) {
    char name[NI_MAXHOST], service[16];
    size_t size = strlen(host), brackets = *host == '[' && host[size - 1] == ']';
    snprintf(name, sizeof name, "%.*s", (int)(size - 2 * brackets), host + brackets);
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *addresses, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(name, service, &hints, &addresses);
    if (failure)
        error_format(err, ERR_INVALID, "cannot listen on %s: %s", host, gai_strerror(failure));
    return failure ? NULL : addresses;
}

int listener_open(const char *host, unsigned port, const char *flag, error *err) {
    struct addrinfo *addresses = resolve(host, port, err);
    if (!addresses) return -1;
    int fd = listen_at(prefer_v4(addresses));
    if (fd < 0) explain(host, port, flag, err);
    freeaddrinfo(addresses);
    return fd;
}

unsigned listener_port(int socket) {
    struct sockaddr_in6 address = {0}; /* the port is at the same place for IPv4 */
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    return ntohs(address.sin6_port);
}

bool listener_is_loopback(int socket) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {0}};
    getsockname(socket, &address.any, &(socklen_t){sizeof address});
    if (address.any.sa_family == AF_INET)
        return ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    const struct in6_addr *v6 = &address.v6.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}
