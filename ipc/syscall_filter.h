/* Seccomp filters. Rules are tried in order, and the first that matches a call decides. */
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "base/util.h"

typedef struct sock_filter syscall_rule;

#define FILTER_LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
/* Skips `length` instructions unless what was loaded passes the `test`: BPF_JEQ, BPF_JSET, ... */
#define FILTER_IF(test, value, length) BPF_JUMP(BPF_JMP | (test) | BPF_K, (value), 0, (length))

#define ALLOW_ALL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE_ALL_WITH(number) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (number))
/* As if the kernel lacked the call, so that the C library falls back on an older one. */
#define REFUSE_ALL REFUSE_ALL_WITH(ENOSYS)

#define ALLOW(call) FILTER_IF(BPF_JEQ, SYS_##call, 1), ALLOW_ALL
#define REFUSE(call) FILTER_IF(BPF_JEQ, SYS_##call, 1), REFUSE_ALL
#define REFUSE_WITH(call, number) FILTER_IF(BPF_JEQ, SYS_##call, 1), REFUSE_ALL_WITH(number)
/* Matches if the call's first argument passes the `test`. */
#define ALLOW_IF(call, test, value)                                                                \
    FILTER_IF(BPF_JEQ, SYS_##call, 4), FILTER_LOAD(args[0]), FILTER_IF(test, value, 1), ALLOW_ALL, \
        FILTER_LOAD(nr)

/* Binds every thread, and every program that they start, for good. The last rule must match all.
 * False where the kernel has no seccomp; even then the calling thread, and those that it starts,
 * can gain no privileges from a set-user-ID program. */
bool syscall_filter_install(const syscall_rule *rules, size_t count);
