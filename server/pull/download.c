#include "server/pull/download.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/progress.h"
#include "server/pull/disk.h"

typedef struct part {
    const remote_file *file;
    const char *path, *label;
    int fd;
    progress *bar; /* from the first byte on, so that a server that is not there leaves no bar */
    bool is_wrong;
} part;

static bool store(void *context, uint64_t offset, bytes data, error *err) {
    part *p = context;
    uint64_t size = p->file->size, end = offset + data.size;
    if ((p->is_wrong = size > 0 && end > size))
        return error_set(err, ERR_INVALID,
                         "the server sends more than the expected %" PRIu64 " bytes; the source "
                         "has changed, or something on the way alters it",
                         size);
    if (offset == 0 && ftruncate(p->fd, 0) != 0) return disk_fail(p->path, err);
    if (!disk_write(p->fd, data)) return disk_fail(p->path, err);
    if (!p->bar) p->bar = progress_start(p->label, PROGRESS_BYTES, offset, size);
    progress_update(p->bar, end);
    return true;
}

static bool check_room(const part *p, uint64_t held, error *err) {
    struct statvfs disk;
    if (p->file->size <= held || fstatvfs(p->fd, &disk) != 0 || disk.f_blocks == 0) return true;
    uint64_t needed = p->file->size - held;
    uint64_t room = (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    return needed <= room ||
           error_set(err, ERR_INTERNAL,
                     "the disk is too full: %s more are needed, and %s are free; make room, or "
                     "choose another --repository",
                     size_text(needed).text, size_text(room).text);
}

static bool check_sum(part *p, error *err) {
    const char *expected = p->file->sum.text;
    sha256 found;
    if (!*expected) return true;
    if (!sha256_of_file(p->fd, &found, err)) return false;
    p->is_wrong = strcmp(found.text, expected) != 0;
    return !p->is_wrong ||
           error_set(err, ERR_INVALID,
                     "its SHA-256 is %s and should be %s, so it was discarded; the source has "
                     "changed, or something on the way alters it",
                     found.text, expected);
}

static bool complete(const web *w, part *p, uint64_t held, error *err) {
    sink body = {.store = store, .context = p, .held = held, .expected = p->file->size};
    answer a;
    bool is_whole = held > 0 && held == p->file->size;
    bool ok = is_whole || (check_room(p, held, err) && web_get(w, p->file->url, &body, &a, err));
    progress_end(p->bar);
    p->bar = NULL;
    return ok && check_sum(p, err) && (fsync(p->fd) == 0 || disk_fail(p->path, err));
}

bool download(const web *w, const remote_file *file, const char *path, const char *label,
              error *err) {
    part p = {.file = file, .path = path, .label = label};
    p.fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (p.fd < 0) return disk_fail(path, err);

    off_t held = lseek(p.fd, 0, SEEK_END);
    bool ok = complete(w, &p, (uint64_t)held, err);
    if (!ok && p.is_wrong && held > 0) {
        log_warning("%s: the part that was kept is damaged; starting over", label);
        p.is_wrong = false;
        ok = (ftruncate(p.fd, 0) == 0 || disk_fail(path, err)) && complete(w, &p, 0, err);
    }
    if (!ok && (p.is_wrong || lseek(p.fd, 0, SEEK_END) == 0)) unlink(path);
    close(p.fd);
    return ok;
}
