#include "graph/onnx.h"

#include <stdlib.h>

#include "graph/node_order.h"
#include "graph/ort_file.h"
#include "graph/protobuf_file.h"

/* Two bytes of a file can be an empty message, which unpacks to two hundred. */
#define MOST_MEMORY (128 * MIB)
#define LEAST_MEMORY (4 * MIB)
enum { MEMORY_PER_BYTE = 32, MALLOC_OVERHEAD = 24 };

typedef struct allowance {
    size_t left;
    bool ran_out;
} allowance;

/* What is freed is not given back, so this bounds the time that unpacking takes too. */
static void *allocate(void *context, size_t size) {
    allowance *a = context;
    void *memory = size + MALLOC_OVERHEAD <= a->left ? malloc(MAX(size, 1)) : NULL;
    if (memory) a->left -= size + MALLOC_OVERHEAD;
    a->ran_out |= !memory;
    return memory;
}

static void release(void *context, void *memory) {
    (void)context;
    free(memory);
}

static onnx_model *unpack(const outline *o) {
    size_t limit = MIN(MOST_MEMORY, LEAST_MEMORY + MEMORY_PER_BYTE * MIN(o->file_size, GIB));
    allowance a = {.left = limit};
    onnx_model *model = onnx__model__unpack(&(ProtobufCAllocator){allocate, release, &a},
                                            o->packed.size, (const uint8_t *)o->packed.data);
    if (model && (model->graph || o->only_external_data)) return model;
    onnx_free(model);
    if (a.ran_out)
        error_format(o->err, ERR_TOO_LARGE, "the graph would take over %zu MiB of memory to read",
                     limit / MIB);
    else
        outline_damaged(o);
    return NULL;
}

onnx_model *onnx_read(const char *path, error *err) {
    outline o;
    bool ok = outline_open(&o, path, err) &&
              (ort_file_matches(&o) ? ort_file_outline(&o) : protobuf_file_outline(&o));
    onnx_model *model = ok ? unpack(&o) : NULL;
    outline_close(&o);
    if (model) nodes_put_in_order(model);
    return model;
}

onnx_model *onnx_read_external_data(const char *path, error *err) {
    outline o;
    bool ok = outline_open(&o, path, err);
    o.only_external_data = true;
    /* An .ort file holds all its weights. */
    ok = ok && (ort_file_matches(&o) || protobuf_file_outline(&o));
    onnx_model *model = ok ? unpack(&o) : NULL;
    outline_close(&o);
    return model;
}

void onnx_free(onnx_model *model) {
    onnx__model__free_unpacked(model, NULL);
}
