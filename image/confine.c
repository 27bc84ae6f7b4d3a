#include "image/confine.h"

#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ipc/syscall_filter.h"

static void filter_system_calls(void) {
    // clang-format off
    const syscall_rule rules[] = {
        ALLOW(write), ALLOW(writev), ALLOW(close), ALLOW(exit), ALLOW(exit_group),
        /* Memory. */
        ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise),
        /* Threads, which the video codecs want. */
        ALLOW_IF(clone, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD),
        ALLOW(futex), ALLOW(set_robust_list), ALLOW(rseq),
        ALLOW(sched_getaffinity), ALLOW(sched_yield), ALLOW(gettid), ALLOW(getpid),
        ALLOW(clock_gettime), ALLOW(clock_nanosleep), ALLOW(restart_syscall), ALLOW(getrandom),
        /* Signals to itself, as from abort(). */
        ALLOW_IF(tgkill, SCMP_CMP_EQ, (uint32_t)getpid()), ALLOW(rt_sigaction),
        ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(sigaltstack),
    };
    // clang-format on
    syscall_filter_install(rules, COUNT_OF(rules), SYSCALL_ABSENT);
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
    bool limited = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && limit_memory(memory) &&
                   lower_limit(RLIMIT_CPU, seconds, seconds + 1) &&
                   lower_limit(RLIMIT_CORE, 0, 0) && lower_limit(RLIMIT_FSIZE, 0, 0) &&
                   lower_limit(RLIMIT_NOFILE, 0, 0);
    if (!limited) return error_set(err, ERR_INTERNAL, "the decoder cannot limit itself: %m");
    /* Without the filter, having no descriptor to spare still keeps files and sockets shut. */
    filter_system_calls();
    return true;
}
