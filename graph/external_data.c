#include "graph/external_data.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "graph/onnx.h"

static void collect_from_tensor(const onnx_tensor *t, buffer *names) {
    for (size_t i = 0; i < t->n_external_data; i++) {
        if (strcmp(t->external_data[i]->key, "location") != 0) continue;
        const char *name = t->external_data[i]->value;
        if (strncmp(name, "./", 2) == 0) name += 2;
        buffer_append(names, (const void *)&name, sizeof name);
    }
}

/* It goes by the schema, so no place where a tensor can lie is forgotten. */
static void collect(const ProtobufCMessage *parent, buffer *names) {
    const ProtobufCMessageDescriptor *type = parent->descriptor;
    if (type == &onnx__tensor__descriptor) collect_from_tensor((const onnx_tensor *)parent, names);
    for (const ProtobufCFieldDescriptor *f = type->fields; f < type->fields + type->n_fields; f++) {
        if (f->type != PROTOBUF_C_TYPE_MESSAGE) continue;
        const char *base = (const char *)parent;
        ProtobufCMessage *const *children = (ProtobufCMessage *const *)(base + f->offset);
        size_t count = *children != NULL;
        if (f->label == PROTOBUF_C_LABEL_REPEATED) {
            children = *(ProtobufCMessage * *const *)(base + f->offset);
            count = *(const size_t *)(base + f->quantifier_offset);
        }
        for (size_t i = 0; i < count; i++)
            collect(children[i], names);
    }
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool external_files_find(const char *path, external_files *out, error *err) {
    *out = (external_files){.model = onnx_read_external_data(path, err)};
    if (!out->model) return err->kind == ERR_UNSUPPORTED;
    buffer found = {0};
    collect(&out->model->base, &found);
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
