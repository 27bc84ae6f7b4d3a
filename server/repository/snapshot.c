#include "server/repository/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "graph/external_data.h"
#include "server/event/background_work.h"

#define PREFIX "inferd-snapshots-"
#define COPY_STEP (32 * MIB)

/* A store is locked for as long as its process lives; but not yet in its first moment. */
static void sweep(const char *parent) {
    DIR *listing = opendir(parent);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0) continue;
        char *path = path_join(parent, entry->d_name);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat folder;
        if (fd >= 0 && fstat(fd, &folder) == 0 && folder.st_uid == geteuid() &&
            folder.st_mtime + 2 < time(NULL) && flock(fd, LOCK_EX | LOCK_NB) == 0)
            path_remove_tree(path);
        if (fd >= 0) close(fd);
        free(path);
    }
    if (listing) closedir(listing);
}

static bool open_in(snapshot_store *s, const char *parent, error *err) {
    if (!parent || !*parent) return false;
    char *folder = path_join(parent, PREFIX "XXXXXX");
    if (!mkdtemp(folder)) {
        error_format(err, ERR_INTERNAL, "cannot write in %s: %m", parent);
        free(folder);
        return false;
    }
    *s = (snapshot_store){folder, open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    flock(s->lock, LOCK_EX);
    sweep(parent);
    return true;
}

bool snapshot_store_open(snapshot_store *s, const char *parent, error *err) {
    if (parent && *parent) return open_in(s, parent, err);
    /* /tmp is often memory. */
    return open_in(s, getenv("TMPDIR"), err) || open_in(s, "/var/tmp", err) ||
           open_in(s, "/tmp", err);
}

void snapshot_store_remove(const snapshot_store *s) {
    if (!s->folder) return;
    path_remove_tree(s->folder);
    close(s->lock);
}

void snapshot_store_free(snapshot_store *s) {
    free(s->folder);
}

static bool copy_content(int from, int to) {
    if (ioctl(to, FICLONE, from) == 0) return true;
    ssize_t sent;
    while ((sent = sendfile(to, from, NULL, COPY_STEP)) > 0 && !background_is_stopping())
        continue;
    return sent == 0;
}

bool snapshot_copy_file(const char *source, const char *target, error *err) {
    int from = open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (from < 0) return error_set(err, error_kind_or(ERR_INVALID), "cannot read %s: %m", source);
    int to = path_make_parents(target, err)
                 ? open(target, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                 : -1;
    bool ok =
        (to >= 0 && copy_content(from, to)) ||
        error_set(err, error_kind_or(ERR_INTERNAL), "cannot copy %s to %s: %m", source, target);
    if (to >= 0) close(to);
    close(from);
    return ok;
}

/* One that is missing, or that lies outside, is left for ONNX Runtime to complain of. */
static bool copy_weights(const char *model_file, const char *copy, const char *folder, error *err) {
    external_files weights;
    char *origin = path_folder(model_file);
    bool ok = external_files_find(copy, &weights, err);
    for (size_t i = 0; ok && i < weights.count; i++) {
        char *source = path_join(origin, weights.names[i]),
             *target = path_join(folder, weights.names[i]);
        if (external_file_stays_inside(weights.names[i]) && path_is_file(source) &&
            !path_is_file(target))
            ok = snapshot_copy_file(source, target, err);
        free(source);
        free(target);
    }
    free(origin);
    external_files_free(&weights);
    return ok;
}

char *snapshot_take(const snapshot_store *s, const char *model_file, error *err) {
    char *folder = path_join(s->folder, "XXXXXX"), *copy = NULL;
    if (!mkdtemp(folder)) {
        error_format(err, ERR_INTERNAL, "cannot write in %s: %m", s->folder);
    } else {
        copy = path_join(folder, path_name(model_file));
        if (!snapshot_copy_file(model_file, copy, err) ||
            !copy_weights(model_file, copy, folder, err)) {
            path_remove_tree(folder);
            free(copy);
            copy = NULL;
        }
    }
    free(folder);
    return copy;
}

void snapshot_remove(const char *copied_file) {
    char *folder = path_folder(copied_file);
    path_remove_tree(folder);
    free(folder);
}
