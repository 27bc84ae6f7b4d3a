#include <errno.h>
#include <linux/seccomp.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/confine.h"
#include "ipc/syscall_filter.h"
#include "unit.h"

static bool has_seccomp(void) {
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) != 0 && errno == EFAULT;
}

static bool can_open(int family) {
    int fd = socket(family, SOCK_DGRAM, 0);
    if (fd >= 0) close(fd);
    return fd >= 0;
}

static int status_of(pid_t id) {
    int status;
    return waitpid(id, &status, 0) == id && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static bool can_start_a_helper(void) {
    pid_t id;
    return posix_spawnp(&id, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0 &&
           status_of(id) == 0;
}

/* `steps` returns the number of the first that went wrong, or 0. */
static void run_apart(int (*steps)(void)) {
    pid_t id = fork();
    if (id == 0) _exit(steps());
    assert_int_equal(status_of(id), 0);
}

static int try_what_a_driver_needs(void) {
    bool had_netlink = can_open(AF_NETLINK);
    confine_privileges();
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1) return 1;
    if (!can_open(AF_UNIX) || can_open(AF_NETLINK) != had_netlink) return 2;
    return can_start_a_helper() ? 0 : 3;
}

TEST(a_runner_keeps_what_a_driver_needs) {
    run_apart(try_what_a_driver_needs);
}

static int try_the_network(void) {
    confine_privileges();
    for (int family = 0; family < AF_MAX; family++)
        if (family != AF_UNIX && family != AF_NETLINK &&
            (can_open(family) || errno != EAFNOSUPPORT))
            return 1;
    return syscall(SYS_io_uring_setup, 1, NULL) < 0 && errno == ENOSYS ? 0 : 2;
}

TEST(a_runner_has_no_network) {
    if (!has_seccomp()) skip();
    run_apart(try_the_network);
}

static int try_without_seccomp(void) {
    syscall_filter_install(&(syscall_rule)REFUSE(seccomp), 1, SCMP_ACT_ALLOW);
    return try_what_a_driver_needs();
}

TEST(a_runner_does_without_seccomp) {
    run_apart(try_without_seccomp);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_runner_keeps_what_a_driver_needs),
        cmocka_unit_test(a_runner_has_no_network),
        cmocka_unit_test(a_runner_does_without_seccomp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
