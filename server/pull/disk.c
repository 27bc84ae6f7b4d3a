#include "server/pull/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

bool disk_fail(const char *path, error *err) {
    const char *cure = errno == ENOSPC || errno == EDQUOT
                           ? "the disk is full, so make room and pull again to resume"
                       : errno == EFBIG ? "raise the limit (ulimit -f) and pull again to resume"
                                        : "mend that, or choose another --repository";
    return error_set(err, ERR_INTERNAL, "cannot write %s: %m; %s", path, cure);
}

bool disk_write(int fd, bytes data) {
    while (data.size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, data.data, data.size));
        if (written < 0) return false;
        data = bytes_after(data, (size_t)written);
    }
    return true;
}

bool disk_create(const char *path, bytes content, error *err) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) return disk_fail(path, err);
    bool ok = (disk_write(fd, content) && fsync(fd) == 0) || disk_fail(path, err);
    close(fd);
    return ok;
}

bool disk_make_parents(const char *path, error *err) {
    return path_make_parents(path, err) || disk_fail(path, err);
}

bool disk_has(const char *folder, const char *name) {
    char *path = path_join(folder, name);
    bool has = lstat(path, &(struct stat){0}) == 0;
    free(path);
    return has;
}
