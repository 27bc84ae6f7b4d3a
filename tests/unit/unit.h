/* cmocka, after the headers that it expects, and the assertions that it lacks. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* The analyser cannot tell that cmocka's failures do not return. */
#ifdef __clang_analyzer__
#undef assert_non_null
#define assert_non_null(pointer) ((pointer) ? (void)0 : __builtin_trap())
#endif

#define TEST(name) static void name(void **state __attribute__((unused)))

/* qemu-user ignores madvise() and RLIMIT_AS, and cannot tell posix_spawn() that exec has failed. */
#ifdef EMULATED
#define skip_if_emulated() skip()
#else
#define skip_if_emulated() (void)0
#endif

#define assert_mentions(text, part)                                                                \
    do {                                                                                           \
        if (!strstr((text), (part))) fail_msg("\"%s\" does not mention \"%s\"", (text), (part));   \
    } while (0)
