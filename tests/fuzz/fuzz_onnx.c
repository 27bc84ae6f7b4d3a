/* A model's file, as graph/ reads it. The input is the file, in either format.
 *
 * It is read, or refused with a reason. Reading only its external data finds every file that its
 * initializers name. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "graph/external_data.h"
#include "graph/onnx.h"

static const char *file_holding(bytes content) {
    static char path[32];
    static int fd = -1;
    if (fd < 0) {
        fd = memfd_create("model", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(fd >= 0 && ftruncate(fd, 0) == 0);
    REQUIRE(pwrite(fd, content.data, content.size, 0) == (ssize_t)content.size);
    return path;
}

static bool is_listed(const external_files *files, const char *name) {
    if (strncmp(name, "./", 2) == 0) name += 2;
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->names[i], name) == 0) return true;
    return false;
}

static void check_initializer(const onnx_tensor *t, const external_files *files) {
    for (size_t i = 0; i < t->n_external_data; i++) {
        const char *name = t->external_data[i]->value;
        if (*name && strcmp(t->external_data[i]->key, "location") == 0)
            REQUIRE(is_listed(files, name));
    }
}

void fuzz_one(bytes input) {
    const char *path = file_holding(input);
    external_files files;
    error err = {0};
    REQUIRE(external_files_find(path, &files, &err) || is_explained(&err));
    for (size_t i = 1; i < files.count; i++)
        REQUIRE(strcmp(files.names[i - 1], files.names[i]) < 0);

    err = (error){0};
    onnx_model *model = onnx_read(path, &err);
    REQUIRE(model || is_explained(&err));
    for (size_t i = 0; model && i < model->graph->n_initializer; i++)
        check_initializer(model->graph->initializer[i], &files);
    onnx_free(model);
    external_files_free(&files);
}
