/* Seccomp filters, which libseccomp compiles from a table of rules. */
#pragma once

#include <errno.h>
#include <seccomp.h>

#include "base/util.h"

typedef struct syscall_rule {
    int call;
    uint32_t action;
    struct scmp_arg_cmp condition; /* zeroed if it has none */
} syscall_rule;

/* As if the kernel lacked the call, so that the C library falls back on an older one. */
#define SYSCALL_ABSENT SCMP_ACT_ERRNO(ENOSYS)

// clang-format off
#define ALLOW(call) {SCMP_SYS(call), SCMP_ACT_ALLOW, {0}}
#define REFUSE(call) {SCMP_SYS(call), SYSCALL_ABSENT, {0}}
/* A condition is on the first argument: SCMP_CMP_EQ and a value, and the like. */
#define ALLOW_IF(call, ...) {SCMP_SYS(call), SCMP_ACT_ALLOW, {.op = __VA_ARGS__}}
#define REFUSE_IF(call, number, ...) {SCMP_SYS(call), SCMP_ACT_ERRNO(number), {.op = __VA_ARGS__}}
// clang-format on

/* Binds every thread, and every program that they start, for good. A call that no rule matches gets
 * `otherwise`, and one by a 32-bit interface is absent.
 *
 * False where the kernel has no seccomp; even then the calling thread, and those that it starts,
 * can gain no privileges from a set-user-ID program. */
bool syscall_filter_install(const syscall_rule *rules, size_t count, uint32_t otherwise);
