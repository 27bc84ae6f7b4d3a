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
    /* A ring can open sockets too. */
    syscall_rule rules[2 + AF_NETLINK] = {REFUSE(io_uring_setup),
                                          REFUSE_IF(socket, EAFNOSUPPORT, SCMP_CMP_GT, AF_NETLINK)};
    size_t count = 2;
    /* libseccomp cannot say "neither AF_UNIX nor AF_NETLINK" in one rule. */
    for (unsigned family = 0; family < AF_NETLINK; family++)
        if (family != AF_UNIX)
            rules[count++] = (syscall_rule)REFUSE_IF(socket, EAFNOSUPPORT, SCMP_CMP_EQ, family);
    if (!syscall_filter_install(rules, count, SCMP_ACT_ALLOW))
        log_debug("this system has no seccomp, so the runner keeps the network");
}
