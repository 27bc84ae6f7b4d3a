#include "ipc/syscall_filter.h"

#include <sys/prctl.h>

bool syscall_filter_install(const syscall_rule *rules, size_t count, uint32_t otherwise) {
    /* seccomp_load() does this too, but it is not reached where there is no seccomp. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return false;
    scmp_filter_ctx filter = seccomp_init(otherwise);
    if (!filter) return false;
    bool ok = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SYSCALL_ABSENT) == 0 &&
              seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0;
    for (const syscall_rule *r = rules; ok && r < rules + count; r++)
        ok = seccomp_rule_add_array(filter, r->action, r->call, r->condition.op != 0,
                                    &r->condition) == 0;
    ok = ok && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok;
}
