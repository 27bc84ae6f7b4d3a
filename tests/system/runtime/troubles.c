/* For LD_PRELOAD: a machine in trouble, as the files in the folder $TROUBLES describe it.
 *
 * While "stall" exists, opening a path that contains its text waits, and leaves "stalled" behind.
 * While "limit" exists, a program that it names can start neither a thread nor a process, as at
 * `ulimit -u`, which does not bind root. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) (__extension__(__typeof__(name) *) dlsym(RTLD_NEXT, #name))

static int open_trouble(const char *name, int flags) {
    char path[512];
    snprintf(path, sizeof path, "%s/%s", getenv("TROUBLES"), name);
    return open(path, flags | O_CLOEXEC, 0666);
}

static bool read_trouble(const char *name, char text[static 512]) {
    int saved = errno, fd = open_trouble(name, O_RDONLY);
    ssize_t size = fd >= 0 ? read(fd, text, 511) : 0;
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0) close(fd);
    errno = saved;
    return size > 0;
}

static void await_disk(const char *path) {
    for (char part[512]; read_trouble("stall", part) && strstr(path, part); usleep(10000)) {
        int mark = open_trouble("stalled", O_WRONLY | O_CREAT);
        if (mark >= 0) close(mark);
    }
}

static bool is_at_limit(void) {
    char names[512], word[64];
    snprintf(word, sizeof word, " %s ", program_invocation_short_name);
    return read_trouble("limit", names) && strstr(names, word);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved
FILE *fopen(const char *path, const char *mode) {
    await_disk(path);
    return REAL(fopen)(path, mode);
}

DIR *opendir(const char *path) {
    await_disk(path);
    return REAL(opendir)(path);
}

int nftw(const char *path, __nftw_func_t visit, int descriptors, int flags) {
    await_disk(path);
    return REAL(nftw)(path, visit, descriptors, flags);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
                   void *argument) {
    return is_at_limit() ? EAGAIN : REAL(pthread_create)(thread, how, run, argument);
}

pid_t fork(void) {
    if (!is_at_limit()) return REAL(fork)();
    errno = EAGAIN;
    return -1;
}

int posix_spawn(pid_t *id, const char *path, const posix_spawn_file_actions_t *files,
                const posix_spawnattr_t *how, char *const arguments[], char *const environment[]) {
    return is_at_limit() ? EAGAIN : REAL(posix_spawn)(id, path, files, how, arguments, environment);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
