#include "server/repository/source.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "config/model_folder.h"

enum { VERSION_DEPTH = 3 };

static char *copy_or_null(const char *text) {
    return text ? xstrdup(text) : NULL;
}

model_source source_copy(const model_source *s) {
    model_source copy = *s;
    copy.name = xstrdup(s->name);
    copy.folder = copy_or_null(s->folder);
    copy.file = copy_or_null(s->file);
    copy.problem = copy_or_null(s->problem);
    copy.warning = copy_or_null(s->warning);
    copy.config = copy_or_null(s->config);
    return copy;
}

void source_free(model_source *s) {
    free(s->name);
    free(s->folder);
    free(s->file);
    free(s->problem);
    free(s->warning);
    free(s->config);
}

/* FNV-1a. */
static uint64_t mix(uint64_t hash, const void *data, size_t size) {
    for (const uint8_t *at = data; size-- > 0; at++)
        /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot see the bytes of an integer */
        hash = (hash ^ *at) * 0x100000001b3;
    return hash;
}

/* The inode tells a swapped link; the change time, a copy that has put the old time back. */
static uint64_t print_of(const char *name, const struct stat *s) {
    int64_t facts[] = {(int64_t)s->st_ino, s->st_size,        s->st_mtim.tv_sec,
                       s->st_mtim.tv_nsec, s->st_ctim.tv_sec, s->st_ctim.tv_nsec};
    return mix(mix(0xcbf29ce484222325, name, strlen(name)), facts, sizeof facts);
}

static uint64_t print_of_path(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 ? print_of(path, &file) : 0;
}

/* People keep notes, test photos and logs beside a model, and those are no reason to load it again.
 */
static bool may_matter(const char *name) {
    static const char *const others[] = {".md",   ".log",   ".out", ".tmp", ".part",
                                         ".py",   ".ipynb", ".sh",  ".png", ".jpg",
                                         ".jpeg", ".webp",  ".csv", ".pid", ".lock"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < COUNT_OF(others); i++)
        if (strcasecmp(dot, others[i]) == 0) return false;
    return name[0] != '.';
}

/* A sum, so that the order of the listing does not count. */
static uint64_t print_of_folder(int parent, const char *path, int depth) {
    int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    uint64_t sum = 0;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat file;
        if (entry->d_type == DT_DIR && depth == 1) continue;
        if (!may_matter(entry->d_name) || fstatat(fd, entry->d_name, &file, 0) != 0) continue;
        if (S_ISREG(file.st_mode)) sum += print_of(entry->d_name, &file);
        if (S_ISDIR(file.st_mode) && depth > 1)
            sum += print_of_folder(fd, entry->d_name, depth - 1);
    }
    if (listing) closedir(listing);
    return sum;
}

/* Its weights can have any name, but these are the ones that exporters give them. */
static uint64_t print_of_lone_file(const char *path) {
    static const char *const endings[] = {"", ".data", "_data"};
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *each = xasprintf("%s%s", path, endings[i]);
        sum += print_of_path(each);
        free(each);
    }
    return sum;
}

/* Only these, since the folder may be one such as Downloads. */
static uint64_t print_of_settings_around(const char *file) {
    const char *names = model_folder_file_names;
    char *folder = model_folder_around(file);
    uint64_t sum = 0;
    for (bytes name; take_word(&names, " ", &name);) {
        char *path = xasprintf("%s/%.*s", folder, BYTES_ARG(name));
        sum += print_of_path(path);
        free(path);
    }
    free(folder);
    return sum;
}

static void add_print(const char *path, const char *name, void *sum) {
    (void)name;
    *(uint64_t *)sum += print_of_path(path);
}

static uint64_t print_of_inner_folder(const char *folder, const char *name) {
    char *path = path_join(folder, name);
    uint64_t sum = print_of_folder(AT_FDCWD, path, VERSION_DEPTH);
    free(path);
    return sum;
}

uint64_t source_shared_print(const char *folder) {
    if (!folder) return 0;
    return print_of_folder(AT_FDCWD, folder, 1) + print_of_inner_folder(folder, CONFIGS_FOLDER) +
           print_of_inner_folder(folder, INITIAL_STATE_FOLDER);
}

void source_take_prints(model_source *s, uint64_t shared) {
    char *beside = s->file ? path_folder(s->file) : NULL;
    s->print = s->problem ? mix(shared, s->problem, strlen(s->problem)) : shared;
    if (s->config) s->print = mix(s->print, s->config, strlen(s->config));
    s->surroundings = beside ? print_of_path(beside) : 0;
    if (s->folder && beside && strncmp(s->file, s->folder, strlen(s->folder)) == 0 &&
        strchr(s->file + strlen(s->folder) + 1, '/'))
        s->print += 3 * print_of_folder(AT_FDCWD, beside, VERSION_DEPTH);
    if (!s->folder && s->file) s->print += print_of_lone_file(s->file);
    if (s->is_named) s->print += print_of_settings_around(s->file);
    if (s->file && (s->folder || s->is_named))
        text_folder_visit(s->file, s->folder, add_print, &s->print);
    free(beside);
}

void source_spoil(model_source *s, const char *problem) {
    if (s->problem) return;
    s->problem = xstrdup(problem);
    s->print = mix(s->print, problem, strlen(problem));
}
