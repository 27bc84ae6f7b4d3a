#include "engine/confine.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "ipc/message.h"
#include "ipc/syscall_filter.h"

void confine_descriptors(void) {
    for (int fd = RUNNER_CONTROL_FD; fd <= RUNNER_OUTPUTS_FD; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    closefrom(RUNNER_OUTPUTS_FD + 1);
}

void confine_privileges(void) {
    static const syscall_rule rules[] = {
        ALLOW_IF(socket, BPF_JEQ, AF_UNIX),
        ALLOW_IF(socket, BPF_JEQ, AF_NETLINK),
        REFUSE_WITH(socket, EAFNOSUPPORT),
        REFUSE(io_uring_setup), /* a ring can open sockets too */
        ALLOW_ALL,
    };
    if (!syscall_filter_install(rules, COUNT_OF(rules)))
        log_debug("this system has no seccomp, so the runner keeps the network");
}
