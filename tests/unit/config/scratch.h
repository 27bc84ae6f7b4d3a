/* A temporary folder that is the working directory while a group of tests runs. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "unit.h"

static char scratch_folder[] = "/tmp/inferd-test-XXXXXX";

static inline int scratch_enter(void **state) {
    (void)state;
    return mkdtemp(scratch_folder) ? chdir(scratch_folder) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *info, int kind,
                                 struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static inline int scratch_leave(void **state) {
    (void)state;
    return nftw(scratch_folder, scratch_remove, 16, FTW_DEPTH | FTW_PHYS);
}

/* Makes the folders on the way, and returns `path`. */
static inline const char *write_file(const char *path, bytes content) {
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        char *folder = xstrndup(path, (size_t)(slash - path));
        mkdir(folder, 0700);
        free(folder);
    }
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
    return path;
}

/* The literal may hold NUL. */
#define WRITE(path, literal) write_file(path, (bytes){"" literal, sizeof(literal) - 1})
