#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

bool file_read(const char *path, size_t limit, buffer *out, error *err) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(err, errno == ENOENT ? ERR_NOT_FOUND : error_kind_or(ERR_INVALID),
                         "cannot open %s: %m", path);
    while (limit > 0 && !feof(file) && !ferror(file)) {
        size_t wanted = MIN(limit, 16 * KIB);
        size_t got = fread(buffer_reserve(out, wanted), 1, wanted, file);
        out->size += got;
        limit -= got;
    }
    bool ok = !ferror(file) || error_set(err, ERR_INVALID, "cannot read %s: %m", path);
    fclose(file);
    return ok;
}

bool file_replace(const char *path, bytes content, error *err) {
    char *draft = xasprintf("%.*s.inferd-%d.tmp", (int)(path_name(path) - path), path, gettid());
    FILE *file = fopen(draft, "wbe");
    bool ok = file && fwrite(content.data, 1, content.size, file) == content.size;
    ok = file && fclose(file) == 0 && ok && rename(draft, path) == 0;
    if (!ok) {
        error_format(err, ERR_INTERNAL, "cannot write %s: %m", path);
        unlink(draft);
    }
    free(draft);
    return ok;
}

bool path_make_parents(const char *path, error *err) {
    char *folder = xstrdup(path);
    bool ok = true;
    for (char *slash = folder; ok && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        ok = mkdir(folder, 0777) == 0 || errno == EEXIST || path_is_folder(folder) ||
             error_set(err, ERR_INTERNAL, "cannot make the folder %s: %m", folder);
    }
    free(folder);
    return ok;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

void path_remove_tree(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool path_is_file(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

bool path_is_folder(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

bool path_stays_inside(const char *path) {
    for (const char *c = path; *c; c++)
        if (iscntrl((unsigned char)*c) || *c == '\\') return false;
    for (const char *part = path;; part++) {
        size_t size = strcspn(part, "/");
        if (strspn(part, ".") == size) return false;
        part += size;
        if (*part == '\0') return utf8_valid(bytes_of(path));
    }
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_trimmed(const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    return xstrndup(path, size);
}

char *path_join(const char *folder, const char *name) {
    return xasprintf("%s%s%s", folder, *path_name(folder) ? "/" : "", name);
}

char *path_folder(const char *path) {
    size_t size = (size_t)(path_name(path) - path);
    return size == 0 ? xstrdup(".") : xstrndup(path, MAX(size - 1, 1));
}

char *path_beside_program(const char *name) {
    /* Not realpath(): after an upgrade, this names a deleted file, though in the right folder. */
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) *program = '\0';
    return xasprintf("%.*s%s", (int)(path_name(program) - program), program, name);
}
