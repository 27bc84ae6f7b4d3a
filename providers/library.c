#include "providers/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

/* The loader says "FILE: version `NAME' not found (required by OTHER)". */
static bool explain_clash(const char *said, error *err) {
    const char *middle = strstr(said, ": version `"), *user = strstr(said, "(required by ");
    if (!middle || !user) return false;
    const char *version = middle + strlen(": version `");
    user += strlen("(required by ");
    error_format(
        err, ERR_INTERNAL,
        "%.*s is too old for %.*s, which needs its version %.*s; take it out of LD_PRELOAD "
        "and LD_LIBRARY_PATH, or put a newer one first there",
        (int)(middle - said), said, (int)strcspn(user, ")"), user, (int)strcspn(version, "'"),
        version);
    return true;
}

void library_explain(const char *name, library_fault *fault) {
    const char *said = dlerror();
    const char *absent = strstr(said, ": cannot open shared object file: No such file");
    *fault->missing = '\0';
    if (absent) {
        snprintf(fault->missing, sizeof fault->missing, "%.*s", (int)(absent - said), said);
        if (bytes_are((bytes){said, (size_t)(absent - said)}, name))
            error_format(&fault->err, ERR_NOT_FOUND, "%s was not found", name);
        else
            error_format(&fault->err, ERR_NOT_FOUND, "%s, which %s needs, was not found",
                         fault->missing, name);
    } else if (!explain_clash(said, &fault->err)) {
        error_format(&fault->err, ERR_INTERNAL, "%s does not load: %s", name, said);
    }
}

static char *find_in(const char *folders, const char *name) {
    for (bytes folder; take_word(&folders, ":", &folder);) {
        char *path = xasprintf("%.*s/%s", (int)folder.size, folder.data, name);
        if (path_is_file(path)) return path;
        free(path);
    }
    return NULL;
}

bool library_is_in(const char *folders, const char *name) {
    char *path = find_in(folders, name);
    bool found = path;
    free(path);
    return found;
}

void *library_open(const char *name, const char *folders, library_fault *fault) {
    /* One that is already in the process wins, wherever it came from. */
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library) return library;

    char *path = find_in(folders, name);
    library = dlopen(path ? path : name, RTLD_LAZY | RTLD_LOCAL);
    if (!library) library_explain(name, fault);
    free(path);
    return library;
}

char *library_places(const char *folders) {
    const char *variable = getenv("LD_LIBRARY_PATH");
    buffer out = {0};
    for (bytes folder; take_word(&folders, ":", &folder);)
        buffer_printf(&out, "%.*s, ", (int)folder.size, folder.data);
    buffer_printf(&out, "LD_LIBRARY_PATH (%s) and the system's library folders (ldconfig -p)",
                  variable && *variable ? variable : "not set");
    return out.data;
}

const char *library_path(void *library) {
    struct link_map *map;
    return dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_name : "?";
}

bool library_bind(void *library, const char *symbol, void *out, error *err) {
    void *function = dlsym(library, symbol);
    memcpy(out, (const void *)&function, sizeof function);
    return function ||
           error_set(err, ERR_INTERNAL, "%s has no function %s", library_path(library), symbol);
}
