#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(error *err, error_kind kind, const char *format, ...) {
    err->kind = kind;
    va_list args;
    va_start(args, format);
    int size = vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    if (size >= (int)sizeof err->text) memcpy(err->text + sizeof err->text - 4, "...", 4);
}

void error_prepend(error *err, const char *format, ...) {
    char context[sizeof err->text / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);

    error cause = *err;
    error_format(err, cause.kind, "%s: %s", context, cause.text);
}

bool errno_is_shortage(int number) {
    return number == EMFILE || number == ENFILE || number == ENOMEM || number == EAGAIN;
}

error_kind error_kind_or(error_kind usual) {
    return errno_is_shortage(errno) ? ERR_UNAVAILABLE : usual;
}
