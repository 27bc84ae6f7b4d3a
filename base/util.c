#include "base/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *or_die(void *memory) {
    if (memory) return memory;
    fputs("inferd: out of memory\n", stderr);
    abort();
}

void *xmalloc(size_t size) {
    return or_die(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size) {
    return or_die(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *old, size_t count, size_t size) {
    return or_die(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text) {
    return or_die(strdup(text));
}

char *xstrndup(const char *text, size_t size) {
    return or_die(strndup(text, size));
}

char *xasprintf(const char *format, ...) {
    char *text;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    return or_die(size < 0 ? NULL : text);
}
