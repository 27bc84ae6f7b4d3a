#include "graph/onnx.h"

#include <stdlib.h>

#include "base/file.h"
#include "graph/node_order.h"
#include "graph/ort_file.h"
#include "graph/protobuf_file.h"

/* Two bytes of a file can be an empty message, which unpacks to two hundred. */
#define MOST_MEMORY (128 * MIB)
#define LEAST_MEMORY (4 * MIB)
/* One byte of a tensor's values can be an int64. */
enum { MEMORY_PER_BYTE = 32, MEMORY_PER_VALUE_BYTE = 8, MALLOC_OVERHEAD = 24 };

typedef struct allowance {
    size_t left;
    bool ran_out;
    region *region; /* or NULL, for the heap */
} allowance;

/* What is freed is not given back, so this bounds the time that unpacking takes too. */
static void *allocate(void *context, size_t size) {
    allowance *a = context;
    void *memory = NULL;
    if (size + MALLOC_OVERHEAD <= a->left)
        memory = a->region ? region_try(a->region, size) : malloc(MAX(size, 1));
    if (memory) a->left -= size + MALLOC_OVERHEAD;
    a->ran_out |= !memory;
    return memory;
}

static void release(void *context, void *memory) {
    if (!((allowance *)context)->region) free(memory);
}

static onnx_model *unpack(const outline *o, region *whole) {
    size_t limit = MIN(MOST_MEMORY, LEAST_MEMORY + MEMORY_PER_BYTE * MIN(o->file_size, GIB));
    if (whole) limit += MEMORY_PER_VALUE_BYTE * o->packed.size;
    allowance a = {.left = limit, .region = whole};
    onnx_model *model = onnx__model__unpack(&(ProtobufCAllocator){allocate, release, &a},
                                            o->packed.size, (const uint8_t *)o->packed.data);
    if (model && (model->graph || (o->only_external_data && !whole))) return model;
    if (!whole) onnx_free(model);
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
    onnx_model *model = ok ? unpack(&o, NULL) : NULL;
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
    onnx_model *model = ok ? unpack(&o, NULL) : NULL;
    outline_close(&o);
    return model;
}

void onnx_free(onnx_model *model) {
    onnx__model__free_unpacked(model, NULL);
}

/* protobuf-c would follow any depth, so the file is outlined first, which bounds that. */
static bool take_whole_file(outline *o, const char *path) {
    if (ort_file_matches(o))
        return error_set(
            o->err, ERR_UNSUPPORTED,
            "an .ort file cannot be rewritten; use the .onnx file that it was made of");
    if (o->file_size > ONNX_MOST_BYTES)
        return error_set(o->err, ERR_TOO_LARGE,
                         "the file is over protobuf's 2 GiB; export its weights as external data");
    o->only_external_data = o->checks_all = true;
    if (!protobuf_file_outline(o)) return false;
    o->packed.size = 0;
    return buffer_try_reserve(&o->packed, o->file_size + 1, o->err) &&
           file_read(path, o->file_size, &o->packed, o->err);
}

onnx_model *onnx_read_whole(const char *path, region *memory, error *err) {
    outline o;
    bool ok = outline_open(&o, path, err) && take_whole_file(&o, path);
    onnx_model *model = ok ? unpack(&o, memory) : NULL;
    outline_close(&o);
    if (model) nodes_put_in_order(model);
    return model;
}

bool onnx_visit(ProtobufCMessage *root, const ProtobufCMessageDescriptor *type,
                bool (*visit)(ProtobufCMessage *message, void *context), void *context) {
    const ProtobufCMessageDescriptor *own = root->descriptor;
    if (own == type && !visit(root, context)) return false;
    for (size_t k = 0; k < own->n_fields; k++) {
        const ProtobufCFieldDescriptor *f = &own->fields[k];
        if (f->type != PROTOBUF_C_TYPE_MESSAGE) continue;
        const char *base = (const char *)root;
        ProtobufCMessage *const *children = (ProtobufCMessage *const *)(base + f->offset);
        size_t count = *children != NULL;
        if (f->label == PROTOBUF_C_LABEL_REPEATED) {
            children = *(ProtobufCMessage * *const *)(base + f->offset);
            count = *(const size_t *)(base + f->quantifier_offset);
        }
        for (size_t i = 0; i < count; i++)
            if (!onnx_visit(children[i], type, visit, context)) return false;
    }
    return true;
}
