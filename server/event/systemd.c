#include "server/event/systemd.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"

void systemd_notify(const char *state) {
    const char *path = getenv("NOTIFY_SOCKET");
    if (!path || !*path) return;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strlen(path);
    if (size > sizeof address.sun_path || (*path != '/' && *path != '@')) {
        log_warning("ignoring NOTIFY_SOCKET, which does not name a local socket");
        return;
    }
    memcpy(address.sun_path, path, size);
    if (*path == '@') *address.sun_path = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address,
                         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size)) < 0)
        log_warning("cannot send %s to NOTIFY_SOCKET, %s: %m", state, path);
    if (fd >= 0) close(fd);
}
