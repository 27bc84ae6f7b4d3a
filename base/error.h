/* An error is a kind and a sentence that names the cause and, where there is one, the cure.
 * A function that can fail takes an `error *` last, and fills it only when it fails. */
#pragma once

#include "base/util.h"

typedef enum error_kind {
    ERR_NONE,
    ERR_INVALID, /* the request, setting or file is wrong */
    ERR_NOT_FOUND,
    ERR_WRONG_METHOD,
    ERR_TOO_LARGE,
    ERR_UNSUPPORTED,
    ERR_INTERNAL, /* a crash, or a fault of the machine */
    ERR_UNAVAILABLE,
    ERR_DEADLINE,
    ERR_CANCELLED,
    ERR_UNAUTHORIZED,
    ERR_FORBIDDEN,
    ERR_TOO_SLOW, /* the client is */
    ERR_KIND_COUNT,
} error_kind;

typedef struct error {
    error_kind kind;
    char text[512];
} error;

void error_format(error *err, error_kind kind, const char *format, ...) PRINTF_LIKE(3);
void error_prepend(error *err, const char *format, ...) PRINTF_LIKE(2);

/* Whether an errno value says that descriptors, memory or processes have run out, which passes. */
bool errno_is_shortage(int number);
/* Follows the reason why a thread or a process could not be started. */
#define PROCESS_LIMIT_CURE "; check the limit on processes (ulimit -u, or the container's)"
/* For a call that has just failed: ERR_UNAVAILABLE in a shortage, else `usual`. */
error_kind error_kind_or(error_kind usual);

static inline bool error_failed(void) {
    return false;
}

/* Both yield false, so that failing is one `return`. They are macros to let the compiler and the
 * analyser see that. error_within() puts "context: " before an error that is on its way up. */
#define error_set(err, kind, ...) (error_format(err, kind, __VA_ARGS__), error_failed())
#define error_within(err, ...) (error_prepend(err, __VA_ARGS__), error_failed())
