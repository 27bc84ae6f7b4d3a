#include "server/optimize/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "server/repository/snapshot.h"

/* The longest start of `path` that names something, even a broken link. The caller frees it. */
static char *existing_part(const char *path) {
    struct stat found;
    char *part = path_trimmed(path);
    while (lstat(part, &found) != 0 && errno == ENOENT && strcmp(part, ".") != 0) {
        char *parent = path_folder(part);
        free(part);
        part = path_trimmed(parent);
        free(parent);
    }
    return part;
}

static bool resolve(const char *given, char **out, error *err) {
    char *path = xasprintf("%s%s", *given == '/' ? "" : "./", given), *part = existing_part(path);
    char *real = realpath(part, NULL), *rest = path_trimmed(path + strlen(part));
    char *bounded = xasprintf("/%s/", rest);
    bool ok = real && !strstr(bounded, "/../") && !strstr(bounded, "/./");
    const char *missing = rest + strspn(rest, "/");
    if (ok)
        *out = *missing ? path_join(real, missing) : xstrdup(real);
    else
        error_format(err, ERR_INVALID, "cannot follow the path %s: %s", given,
                     strerror(real ? ENOENT : errno));
    char *texts[] = {path, part, real, rest, bounded};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    return ok;
}

static bool lies_in(const char *path, const char *folder) {
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (size == 1 || !path[size] || path[size] == '/');
}

/* `other` is NULL, or a path that need not be resolved. */
static bool holds(const destination *d, const char *other) {
    char *real = other ? realpath(other, NULL) : NULL;
    bool is_so = real && lies_in(real, d->path);
    free(real);
    return is_so;
}

static bool is_within(const destination *d, const char *folder) {
    char *real = realpath(folder, NULL);
    bool is_so = real && lies_in(d->path, real);
    free(real);
    return is_so;
}

/* A version's folder, or the file itself, may be a link to somewhere else. */
static bool touches(const destination *d, const model_source *original) {
    char *beside = path_folder(original->file);
    bool is_so = holds(d, original->file) || holds(d, beside) || holds(d, original->folder) ||
                 (original->folder && (is_within(d, original->folder) || is_within(d, beside)));
    free(beside);
    return is_so;
}

static bool is_empty(const char *folder) {
    DIR *listing = opendir(folder);
    size_t count = 0;
    while (listing && count <= 2 && readdir(listing))
        count++;
    if (listing) closedir(listing);
    return count == 2;
}

static bool check_existing(destination *d, const char *samples, bool overwrite, error *err) {
    if (access(d->path, F_OK) != 0 || is_empty(d->path)) return true;
    if (!path_is_folder(d->path))
        return error_set(err, ERR_INVALID, "%s is a file, and -o must name a folder", d->path);
    char *report = path_join(d->path, REPORT_FILE);
    d->replaces = path_is_file(report);
    free(report);
    if (!d->replaces)
        return error_set(err, ERR_INVALID,
                         "%s already exists, and holds files that 'inferd optimize' did not write; "
                         "name a new folder with -o",
                         d->path);
    if (holds(d, samples))
        return error_set(err, ERR_INVALID, "%s holds the samples; name another folder with -o",
                         d->path);
    return overwrite ||
           error_set(err, ERR_INVALID,
                     "%s already exists; replace it with --overwrite, or name another folder",
                     d->path);
}

static bool check_writable(const destination *d, error *err) {
    char *parent = path_folder(d->path), *nearest = existing_part(parent);
    struct stat inner, outer;
    bool ok = (access(nearest, W_OK | X_OK) == 0 && stat(nearest, &outer) == 0) ||
              error_set(err, ERR_INVALID, "cannot write in %s: %m", nearest);
    if (ok && stat(d->path, &inner) == 0 && inner.st_dev != outer.st_dev)
        ok = error_set(err, ERR_INVALID,
                       "%s is a mounted volume, which cannot be written at one stroke; name a new "
                       "folder in it",
                       d->path);
    free(nearest);
    free(parent);
    return ok;
}

bool destination_check(const char *path, const model_source *original, const char *samples,
                       bool overwrite, destination *out, error *err) {
    *out = (destination){0};
    if (!resolve(path, &out->path, err)) return false;
    if (touches(out, original))
        return error_set(err, ERR_INVALID,
                         "-o %s would change the original, which is never touched; name a folder "
                         "outside it",
                         path);
    return check_existing(out, samples, overwrite, err) && check_writable(out, err);
}

/* Or a power cut could leave the folder with empty files. */
static bool flush(const char *path, error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok =
        (fd >= 0 && fsync(fd) == 0) || error_set(err, ERR_INTERNAL, "cannot write %s: %m", path);
    if (fd >= 0) close(fd);
    return ok;
}

static bool copy_tree(const char *from, const char *to, error *err) {
    FTS *walk = fts_open((char *[]){(char *)from, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool ok = walk || error_set(err, ERR_INTERNAL, "cannot read %s: %m", from);
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP) continue;
        char *target = xasprintf("%s%s", to, entry->fts_path + strlen(from));
        ok = snapshot_copy_file(entry->fts_path, target, err) && flush(target, err);
        free(target);
    }
    if (walk) fts_close(walk);
    return ok;
}

/* Renaming replaces an empty folder, and no other that has appeared meanwhile. */
static bool swap_in(const destination *d, const char *fresh, const char *old, error *err) {
    bool is_moved = d->replaces && rename(d->path, old) == 0;
    if (rename(fresh, d->path) == 0) return true;
    error_format(err, ERR_INTERNAL, "cannot write %s: %m", d->path);
    if (is_moved) rename(old, d->path);
    return false;
}

bool destination_fill(const destination *d, const char *folder, error *err) {
    char *parent = path_folder(d->path), *hidden = path_join(parent, ".inferd-optimize-XXXXXX");
    bool ok = path_make_parents(hidden, err) &&
              (mkdtemp(hidden) || error_set(err, ERR_INTERNAL, "cannot write in %s: %m", parent));
    if (ok) {
        char *fresh = path_join(hidden, "new"), *old = path_join(hidden, "old");
        ok = copy_tree(folder, fresh, err) && swap_in(d, fresh, old, err);
        path_remove_tree(hidden);
        free(fresh);
        free(old);
    }
    free(hidden);
    free(parent);
    return ok;
}
