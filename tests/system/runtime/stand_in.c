#include "stand_in.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX];
} path;

static size_t stack_size(void) {
    pthread_attr_t attributes;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    return size;
}

const char *visible_gpus(void) {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    return list ? list : "";
}

void record(const char *name, const char *subject_format, ...) {
    char subject[256];
    va_list arguments;
    va_start(arguments, subject_format);
    vsnprintf(subject, sizeof subject, subject_format, arguments);
    va_end(arguments);

    const char *file = getenv("RECORDER_FILE");
    int records = file ? open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (records < 0) {
        fputs("stand-in: RECORDER_FILE must name a file to write\n", stderr);
        abort();
    }
    dprintf(records,
            "{\"name\":\"%s\",\"process\":%d,\"thread\":%d,\"stack\":%zu,\"gpu\":\"%s\","
            "\"subject\":\"%s\"}\n",
            name, getpid(), gettid(), stack_size(), visible_gpus(), subject);
    close(records);
}

/* Empty, and so the name of no file, if the test has no switches. */
static path switch_file(const char *name, const char *scope) {
    const char *folder = getenv("STAND_IN_SWITCHES");
    path file = {""};
    if (folder)
        snprintf(file.text, sizeof file.text, "%s/%s%s%s", folder, name, *scope ? "." : "", scope);
    return file;
}

bool switch_is_on(const char *name, const char *scope) {
    path everywhere = switch_file(name, ""), here = switch_file(name, scope);
    return access(everywhere.text, F_OK) == 0 || access(here.text, F_OK) == 0;
}

void switch_turn_on(const char *name, const char *scope) {
    path file = switch_file(name, scope);
    int created = open(file.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (created < 0) abort();
    close(created);
}

bool switch_take(const char *name) {
    path file = switch_file(name, "");
    return unlink(file.text) == 0;
}

static path this_process(void) {
    path id;
    snprintf(id.text, sizeof id.text, "%d", getpid());
    return id;
}

void poison(void) {
    path id = this_process();
    switch_turn_on("poisoned", id.text);
}

bool is_poisoned(void) {
    path id = this_process();
    return switch_is_on("poisoned", id.text);
}
