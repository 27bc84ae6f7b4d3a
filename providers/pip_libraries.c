#include "providers/pip_libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "providers/library.h"

/* A path may hold characters that mean something to glob(). */
static void append_literally(buffer *pattern, bytes path) {
    for (size_t i = 0; i < path.size; i++)
        buffer_printf(pattern, "%s%c", strchr("*?[\\", path.data[i]) ? "\\" : "", path.data[i]);
}

/* Opens the first file that matches PREFIX/BELOW/nvidia/ANY/lib/NAME. */
static void *open_match(bytes prefix, const char *below, const char *name) {
    buffer pattern = {0};
    glob_t found;
    void *library = NULL;
    append_literally(&pattern, prefix);
    buffer_printf(&pattern, "%s/nvidia/*/lib/%s", below, name);
    if (glob(buffer_text(&pattern), 0, NULL, &found) == 0) {
        library = dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL);
        globfree(&found);
    }
    buffer_free(&pattern);
    return library;
}

static bool load_below(bytes prefix, const char *below, const char *name) {
    if (!open_match(prefix, below, name)) return false;
    /* NVRTC opens this part by name, and has no run path that would lead to it. */
    if (bytes_start_with(bytes_of(name), bytes_of("libnvrtc."))) {
        char *part = xasprintf("libnvrtc-builtins%s.*", name + strlen("libnvrtc"));
        open_match(prefix, below, part);
        free(part);
    }
    return true;
}

/* pip leaves the runtime in onnxruntime/capi, two folders below its other packages. */
static bool load_from_beside(const char *runtime_folder, const char *name) {
    char *package = path_folder(runtime_folder), *packages = path_folder(package);
    bool found = load_below(bytes_of(packages), "", name);
    free(package);
    free(packages);
    return found;
}

static void load_from_python(const char *name) {
    static const struct {
        const char *variable, *below;
    } places[] = {
        {"PYTHONPATH", ""},
        {"VIRTUAL_ENV", "/lib/python3*/site-packages"},
        {"CONDA_PREFIX", "/lib/python3*/site-packages"},
        {"HOME", "/.local/lib/python3*/site-packages"},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *list = getenv(places[i].variable);
        for (bytes prefix; take_word(&list, ":", &prefix);)
            if (load_below(prefix, places[i].below, name)) return;
    }
    load_below(bytes_of("/usr/local"), "/lib*/python3*/*-packages", name);
}

void pip_library_load(const char *name, const char *folders, const char *runtime_folder) {
    library_fault ignored;
    bool is_chosen = library_is_in(folders, name) || library_is_in(getenv("LD_LIBRARY_PATH"), name);
    if (is_chosen || load_from_beside(runtime_folder, name)) return;
    if (!library_open(name, NULL, &ignored)) load_from_python(name);
}
