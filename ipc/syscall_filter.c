#include "ipc/syscall_filter.h"

#include <linux/audit.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/buffer.h"

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "name this architecture for the seccomp filter"
#endif

#define FIRST_X32_CALL 0x40000000

/* The kernel's 32-bit interfaces number their calls differently, and would get past the rules. */
// clang-format off
static const syscall_rule native_calls_only[] = {
    FILTER_LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCHITECTURE, 1, 0), REFUSE_ALL,
    FILTER_LOAD(nr), FILTER_IF(BPF_JGE, FIRST_X32_CALL, 1), REFUSE_ALL,
};
// clang-format on

bool syscall_filter_install(const syscall_rule *rules, size_t count) {
    buffer all = {0};
    buffer_append(&all, native_calls_only, sizeof native_calls_only);
    buffer_append(&all, rules, count * sizeof *rules);
    struct sock_fprog program = {all.size / sizeof *rules, (syscall_rule *)all.data};
    bool ok =
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0;
    buffer_free(&all);
    return ok;
}
