#include "image/confine.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "name this architecture for the seccomp filter"
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, length) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (value), 0, (length))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, (verdict))
/* As if the kernel lacked the call, so that the C library falls back on an older one. */
#define REFUSE RETURN(SECCOMP_RET_ERRNO | ENOSYS)

#define ALLOW(call) IF_EQUAL(SYS_##call, 1), RETURN(SECCOMP_RET_ALLOW)
/* Allows a call if its first argument passes the `test`. */
#define ALLOW_IF(call, test, value)                                                                \
    IF_EQUAL(SYS_##call, 4), LOAD(args[0]), BPF_JUMP(BPF_JMP | (test) | BPF_K, (value), 0, 1),     \
        RETURN(SECCOMP_RET_ALLOW), REFUSE

static bool filter_system_calls(void) {
    // clang-format off
    struct sock_filter rules[] = {
        LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCHITECTURE, 1, 0), REFUSE,
        LOAD(nr),
        ALLOW(write), ALLOW(writev), ALLOW(close), ALLOW(exit), ALLOW(exit_group),
        /* Memory. */
        ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise),
        /* Threads, which the video codecs want. */
        ALLOW_IF(clone, BPF_JSET, CLONE_THREAD), ALLOW(futex), ALLOW(set_robust_list), ALLOW(rseq),
        ALLOW(sched_getaffinity), ALLOW(sched_yield), ALLOW(gettid), ALLOW(getpid),
        ALLOW(clock_gettime), ALLOW(clock_nanosleep), ALLOW(restart_syscall), ALLOW(getrandom),
        /* Signals to itself, as from abort(). */
        ALLOW_IF(tgkill, BPF_JEQ, (uint32_t)getpid()), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask),
        ALLOW(rt_sigreturn), ALLOW(sigaltstack),
        REFUSE,
    };
    // clang-format on
    struct sock_fprog program = {COUNT_OF(rules), rules};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0;
}

/* A limit that is lower already stays. */
static bool lower_limit(int resource, uint64_t soft, uint64_t hard) {
    struct rlimit old;
    return getrlimit(resource, &old) == 0 &&
           setrlimit(resource,
                     &(struct rlimit){MIN(soft, old.rlim_cur), MIN(hard, old.rlim_max)}) == 0;
}

static bool limit_memory(uint64_t memory) {
#ifdef SANITIZED /* a sanitizer has mapped terabytes by now */
    (void)memory;
    return true;
#else
    mallopt(M_ARENA_MAX, 1); /* or each thread sets 64 MiB aside */
    return lower_limit(RLIMIT_AS, memory, memory);
#endif
}

bool confine(uint64_t memory, uint64_t seconds, error *err) {
    bool limited = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
                   prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && limit_memory(memory) &&
                   lower_limit(RLIMIT_CPU, seconds, seconds + 1) &&
                   lower_limit(RLIMIT_CORE, 0, 0) && lower_limit(RLIMIT_FSIZE, 0, 0) &&
                   lower_limit(RLIMIT_NOFILE, 0, 0);
    if (!limited) return error_set(err, ERR_INTERNAL, "the decoder cannot limit itself: %m");
    /* Without the filter, having no descriptor to spare still keeps files and sockets shut. */
    filter_system_calls();
    return true;
}
