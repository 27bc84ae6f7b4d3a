#include "graph/external_data.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "graph/onnx.h"

static bool collect(ProtobufCMessage *message, void *names) {
    const onnx_tensor *t = (const onnx_tensor *)message;
    for (size_t i = 0; i < t->n_external_data; i++) {
        if (strcmp(t->external_data[i]->key, "location") != 0) continue;
        const char *name = t->external_data[i]->value;
        if (strncmp(name, "./", 2) == 0) name += 2;
        buffer_append(names, (const void *)&name, sizeof name);
    }
    return true;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool external_files_find(const char *path, external_files *out, error *err) {
    *out = (external_files){.model = onnx_read_external_data(path, err)};
    if (!out->model) return err->kind == ERR_UNSUPPORTED;
    buffer found = {0};
    onnx_visit(&out->model->base, &onnx__tensor__descriptor, collect, &found);
    size_t count = found.size / sizeof *out->names;
    const char **names = out->names = (const char **)found.data;
    if (count > 0) qsort((void *)names, count, sizeof *names, by_text);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(names[i], names[out->count - 1]) != 0) names[out->count++] = names[i];
    return true;
}

void external_files_free(external_files *files) {
    free((void *)files->names);
    onnx_free(files->model);
}

bool external_file_stays_inside(const char *name) {
    return *name != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../");
}
