#include "engine/op_libraries.h"

#include <stdlib.h>

#include "base/text.h"
#include "providers/report.h"

static bool is_listed(const op_libraries *all, const char *path) {
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->paths[i], path) == 0) return true;
    return false;
}

static bool load(const op_libraries *all, const char *path, error *err) {
    static const char mark[] = " with error: ";
    if (ort_ok(ort->RegisterCustomOpsLibrary_V2(all->keeper, path), err)) return true;
    /* The loader's words follow. With the path said three times, they would not fit. */
    const char *cause = strstr(err->text, mark);
    if (cause) memmove(err->text, cause + strlen(mark), strlen(cause) - strlen(mark) + 1);
    return false;
}

static bool add(op_libraries *all, const char *file, error *err) {
    /* The loader would look for a bare name on its own path, and not in the working folder. */
    char *path = realpath(file, NULL);
    if (!path) return error_set(err, ERR_INVALID, "%m");
    /* Twice would succeed, and then no model would load. */
    if (is_listed(all, path)) {
        free(path);
        return true;
    }
    all->paths = (char **)xrealloc((void *)all->paths, all->count + 1, sizeof path);
    all->paths[all->count++] = path;
    report_step("loading --op-library %s", file);
    return (all->keeper || ort_ok(ort->CreateSessionOptions(&all->keeper), err)) &&
           load(all, path, err);
}

bool op_libraries_open(const char *files, op_libraries *out, error *err) {
    *out = (op_libraries){0};
    bool ok = true;
    for (bytes word; ok && take_word(&files, ",", &word);) {
        char *file = xstrndup(word.data, word.size);
        ok = add(out, file, err) || error_within(err, "--op-library %s", file);
        free(file);
    }
    return ok;
}

void op_libraries_close(op_libraries *all) {
    if (all->keeper) ort->ReleaseSessionOptions(all->keeper);
    for (size_t i = 0; i < all->count; i++)
        free(all->paths[i]);
    free((void *)all->paths);
}

bool op_libraries_register(const op_libraries *all, OrtSessionOptions *options, error *err) {
    for (size_t i = 0; i < all->count; i++)
        if (!ort_ok(ort->RegisterCustomOpsLibrary_V2(options, all->paths[i]), err))
            return error_within(err, "--op-library %s", all->paths[i]);
    return true;
}
