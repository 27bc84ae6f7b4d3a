#include "graph/rewrite/model_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "graph/external_data.h"
#include "graph/onnx.h"

enum { EXTERNAL = 1 };
/* ONNX Runtime wants shapes and axes in the model, and maps the rest from the start of a page. */
enum { LEAST_EXTERNAL_BYTES = KIB, PAGE_BYTES = 4 * KIB };

typedef struct reading {
    char *folder;
    region *memory;
    size_t room;
    error *err;
} reading;

static const char *entry_of(const onnx_tensor *t, const char *key) {
    for (size_t i = t->n_external_data; i-- > 0;)
        if (strcmp(t->external_data[i]->key, key) == 0) return t->external_data[i]->value;
    return "";
}

/* Anything but digits yields a number that no file reaches. */
static uint64_t number_of(const onnx_tensor *t, const char *key) {
    const char *text = entry_of(t, key);
    return text[strspn(text, "0123456789")] ? UINT64_MAX : strtoull(text, NULL, 10);
}

/* What a tensor that gives no length takes; 0 for types that have no whole number of bytes. */
static uint64_t size_by_shape(const onnx_tensor *t) {
    static const uint8_t widths[] = {0, 4, 1, 1, 2,  2, 4, 8, 0, 1, 2,
                                     8, 4, 8, 8, 16, 2, 1, 1, 1, 1};
    uint64_t size = (size_t)t->data_type < COUNT_OF(widths) ? widths[t->data_type] : 0;
    for (size_t i = 0; i < t->n_dims; i++)
        if (__builtin_mul_overflow(size, t->dims[i], &size)) return UINT64_MAX;
    return size;
}

static bool read_values(reading *r, onnx_tensor *t, int fd, const char *path) {
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return error_set(r->err, error_kind_or(ERR_INVALID), "cannot read its weights in %s: %m",
                         path);
    uint64_t offset = number_of(t, "offset"), size = number_of(t, "length");
    if (size == 0) size = size_by_shape(t);
    if (offset > (uint64_t)file.st_size || size > (uint64_t)file.st_size - offset)
        return error_set(r->err, ERR_UNSUPPORTED, "%s ends before its weights '%.100s' do", path,
                         t->name);
    uint8_t *values = size <= r->room ? region_try(r->memory, size) : NULL;
    if (!values)
        return error_set(r->err, ERR_TOO_LARGE,
                         "its weights take more memory than there is, or over %zu GiB",
                         MOST_WEIGHT_BYTES / GIB);
    r->room -= size;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, values + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return error_set(r->err, ERR_INVALID, "cannot read its weights in %s: %s", path,
                             got < 0 ? strerror(errno) : "the file was cut short");
        done += (size_t)got;
    }
    t->raw_data = (ProtobufCBinaryData){size, values};
    t->has_raw_data = true;
    return true;
}

static bool read_external(ProtobufCMessage *message, void *context) {
    onnx_tensor *t = (onnx_tensor *)message;
    reading *r = context;
    if (t->data_location != EXTERNAL) return true;
    const char *name = entry_of(t, "location");
    if (!*name || !external_file_stays_inside(name))
        return error_set(r->err, ERR_UNSUPPORTED,
                         "it keeps weights in '%.100s', which is not in its folder", name);
    char *path = path_join(r->folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = read_values(r, t, fd, path);
    if (fd >= 0) close(fd);
    free(path);
    t->has_data_location = false;
    t->data_location = 0;
    t->n_external_data = 0;
    return ok;
}

onnx_model *model_file_read(const char *path, region *memory, error *err) {
    onnx_model *model = onnx_read_whole(path, memory, err);
    reading r = {path_folder(path), memory, MOST_WEIGHT_BYTES, err};
    bool ok = model && onnx_visit(&model->base, &onnx__tensor__descriptor, read_external, &r);
    free(r.folder);
    return ok ? model : NULL;
}

static bool close_written(FILE *file, const char *path, error *err) {
    bool ok = file && !ferror(file);
    if (file && fclose(file) != 0) ok = false;
    return ok || error_set(err, error_kind_or(ERR_INTERNAL), "cannot write %s: %m", path);
}

static onnx_entry *entry(region *memory, const char *key, const char *value) {
    onnx_entry *e = REGION_NEW(memory, onnx_entry, 1);
    onnx__entry__init(e);
    e->key = (char *)key;
    e->value = region_copy(memory, value, strlen(value) + 1);
    return e;
}

static onnx_tensor *move_out(const onnx_tensor *t, FILE *file, const char *name, region *memory) {
    while (ftello(file) % PAGE_BYTES > 0 && !ferror(file))
        putc(0, file);
    char offset[24], length[24];
    snprintf(offset, sizeof offset, "%lld", (long long)ftello(file));
    snprintf(length, sizeof length, "%zu", t->raw_data.len);
    fwrite(t->raw_data.data, 1, t->raw_data.len, file);

    onnx_entry *entries[] = {entry(memory, "location", name), entry(memory, "offset", offset),
                             entry(memory, "length", length)};
    onnx_tensor *moved = region_copy(memory, t, sizeof *t);
    moved->external_data = (onnx_entry **)region_copy(memory, (void *)entries, sizeof entries);
    moved->n_external_data = COUNT_OF(entries);
    moved->has_raw_data = false;
    moved->has_data_location = true;
    moved->data_location = EXTERNAL;
    return moved;
}

static bool write_external(onnx_graph *g, const char *path, region *memory, error *err) {
    FILE *file = fopen(path, "we");
    onnx_tensor **all = REGION_NEW(memory, onnx_tensor *, g->n_initializer);
    for (size_t i = 0; file && i < g->n_initializer; i++) {
        all[i] = g->initializer[i];
        if (all[i]->raw_data.len >= LEAST_EXTERNAL_BYTES)
            all[i] = move_out(all[i], file, path_name(path), memory);
    }
    g->initializer = all;
    return close_written(file, path, err);
}

typedef struct file_sink {
    ProtobufCBuffer base;
    FILE *file;
} file_sink;

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *data) {
    if (size > 0) fwrite(data, 1, size, ((file_sink *)sink)->file);
}

static bool write_packed(const onnx_model *model, const char *path, size_t most_bytes, error *err) {
    if (onnx__model__get_packed_size(model) > most_bytes)
        return error_set(err, ERR_TOO_LARGE,
                         "the result is over protobuf's 2 GiB even without its initializers");
    file_sink sink = {{append}, fopen(path, "we")};
    if (sink.file) onnx__model__pack_to_buffer(model, &sink.base);
    return close_written(sink.file, path, err);
}

bool model_file_write(const onnx_model *model, const char *path, size_t most_bytes, error *err) {
    region memory = {0};
    onnx_model copy = *model;
    copy.graph = region_copy(&memory, model->graph, sizeof *model->graph);
    char *data_path = xasprintf("%s_data", path);
    bool is_split = onnx__model__get_packed_size(model) > most_bytes;
    bool ok = (!is_split || write_external(copy.graph, data_path, &memory, err)) &&
              write_packed(&copy, path, most_bytes, err);
    if (!ok) unlink(path);
    if (!ok && is_split) unlink(data_path);
    free(data_path);
    region_free(&memory);
    return ok;
}
