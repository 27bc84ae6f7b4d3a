#include "server/pull/stage.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "server/event/interrupt.h"
#include "server/pull/disk.h"
#include "server/pull/names.h"

#define LOCK_POLL (100 * MILLISECOND)

enum { KEY_SIZE = 16 };

/* The last holder removes the file, and a lock on a removed file keeps nobody out. */
static bool is_still_at(int fd, const char *path) {
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

static bool take_lock(stage *s, error *err) {
    for (bool first = true;; first = false) {
        int fd = open(s->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0) return disk_fail(s->lock_path, err);
        int problem = flock(fd, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
        if (!problem && is_still_at(fd, s->lock_path)) {
            s->lock = fd;
            return true;
        }
        close(fd);
        if (problem && problem != EWOULDBLOCK)
            return error_set(err, ERR_INTERNAL, "cannot lock %s: %s; choose another --repository",
                             s->lock_path, strerror(problem));
        if (first) log_warning("waiting for another process, which is pulling %s", s->name);
        if (!wait_unless_stopped(LOCK_POLL, err)) return false;
    }
}

bool stage_open(stage *s, const char *repository, const char *name, error *err) {
    char *partials = path_join(repository, ".partial");
    *s = (stage){.name = name, .folder = path_join(partials, name), .lock = -1};
    s->lock_path = xasprintf("%s.lock", s->folder);
    free(partials);
    return disk_make_parents(s->lock_path, err) && take_lock(s, err) &&
           (mkdir(s->folder, 0777) == 0 || errno == EEXIST || disk_fail(s->folder, err));
}

void stage_close(stage *s) {
    if (s->lock >= 0) {
        rmdir(s->folder);
        unlink(s->lock_path);
        close(s->lock);
    }
    free(s->folder);
    free(s->lock_path);
    pairs_free(&s->files);
}

static const char *reserve(stage *s, const char *place, const char *version) {
    assert(path_stays_inside(place));
    char *identity = xasprintf("%s\n%s", place, version);
    char *path = xasprintf("%s/%.*s", s->folder, KEY_SIZE, sha256_of(bytes_of(identity)).text);
    pairs_set(&s->files, bytes_of(place), bytes_of(path));
    free(path);
    free(identity);
    return stage_find(s, place);
}

const char *stage_find(const stage *s, const char *place) {
    return pairs_find(&s->files, bytes_of(place));
}

bool stage_download(stage *s, const web *w, const remote_file *file, const char *place,
                    error *err) {
    const char *path = reserve(s, place, *file->sum.text ? file->sum.text : file->url);
    return download(w, file, path, path_name(place), err) ||
           error_within(err, "%s", path_name(place));
}

bool stage_add_json(stage *s, const json_t *content, const char *place, error *err) {
    const char *path = reserve(s, place, "");
    /* With all 17 digits, 0.485 would be written as 0.48499999999999999. */
    char *json = json_dumps(content, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    char *text = xasprintf("%s\n", json);
    unlink(path);
    bool ok = disk_create(path, bytes_of(text), err);
    free(text);
    free(json);
    return ok;
}

static bool move(const char *from, const char *to, error *err) {
    return disk_make_parents(to, err) && (rename(from, to) == 0 || disk_fail(to, err));
}

bool stage_commit(stage *s, const char *destination, error *err) {
    char *model = path_join(s->folder, "model");
    path_remove_tree(model);
    bool ok = true;
    for (size_t i = 0; ok && i < s->files.count; i++) {
        char *path = path_join(model, s->files.keys[i]);
        ok = move(s->files.values[i], path, err);
        free(path);
    }
    ok = ok && move(model, destination, err);
    if (ok) path_remove_tree(s->folder);
    free(model);
    return ok;
}

bool stage_merge(stage *s, const char *folder, error *err) {
    for (size_t i = 0; i < s->files.count; i++) {
        char *path = path_join(folder, s->files.keys[i]);
        /* The user may have written one during the download. */
        bool ok = disk_has(folder, s->files.keys[i]) || move(s->files.values[i], path, err);
        free(path);
        if (!ok) return false;
    }
    path_remove_tree(s->folder);
    return true;
}
