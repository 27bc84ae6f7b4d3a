#include "engine/describe.h"

#include "engine/values.h"

/* The library lists inputs, overridable initializers and outputs through three like trios. */
typedef struct port_kind {
    OrtStatus *(*count)(const OrtSession *, size_t *);
    OrtStatus *(*name)(const OrtSession *, size_t, OrtAllocator *, char **);
    OrtStatus *(*type)(const OrtSession *, size_t, OrtTypeInfo **);
    presence presence;
    bool is_output;
} port_kind;

static void set_one_free_axis(tensor_spec *spec) {
    spec->shape = (shape){1, {DYNAMIC}};
    spec->dim_names[0] = xstrdup("");
}

static bool describe_tensor(const OrtTypeInfo *type, tensor_spec *spec, error *err) {
    const OrtTensorTypeAndShapeInfo *info;
    ONNXTensorElementDataType element;
    if (!ort_ok(ort->CastTypeInfoToTensorInfo(type, &info), err) ||
        !ort_ok(ort->GetTensorElementType(info, &element), err) ||
        !datatype_from_onnx(element, &spec->type, err))
        return false;

    spec->any_rank = !ort->TensorTypeAndShape_HasShape(info);
    if (spec->any_rank) {
        set_one_free_axis(spec);
        return true;
    }
    size_t rank;
    const char *names[MAX_RANK];
    if (!ort_ok(ort->GetDimensionsCount(info, &rank), err) || !check_rank(rank, err) ||
        !ort_ok(ort->GetDimensions(info, spec->shape.dims, rank), err) ||
        !ort_ok(ort->GetSymbolicDimensions(info, names, rank), err))
        return false;
    spec->shape.rank = rank;
    for (size_t axis = 0; axis < rank; axis++) {
        spec->shape.dims[axis] = MAX(spec->shape.dims[axis], DYNAMIC);
        spec->dim_names[axis] = xstrdup(names[axis]);
    }
    return true;
}

static bool describe_type(const OrtTypeInfo *type, bool is_output, tensor_spec *spec, error *err);

static bool describe_optional(const OrtTypeInfo *type, bool is_output, tensor_spec *spec,
                              error *err) {
    const OrtOptionalTypeInfo *optional;
    OrtTypeInfo *inner = NULL;
    spec->presence = OPTIONAL;
    bool ok = ort_ok(ort->CastTypeInfoToOptionalTypeInfo(type, &optional), err) &&
              ort_ok(ort->GetOptionalContainedTypeInfo(optional, &inner), err) &&
              describe_type(inner, is_output, spec, err);
    ort->ReleaseTypeInfo(inner);
    return ok;
}

static bool describe_type(const OrtTypeInfo *type, bool is_output, tensor_spec *spec, error *err) {
    ONNXType kind;
    if (!ort_ok(ort->GetOnnxTypeFromTypeInfo(type, &kind), err)) return false;
    if (kind == ONNX_TYPE_TENSOR) return describe_tensor(type, spec, err);
    if (kind == ONNX_TYPE_OPTIONAL) return describe_optional(type, is_output, spec, err);

    bool structured = kind == ONNX_TYPE_SEQUENCE || kind == ONNX_TYPE_MAP;
    if (!structured || !is_output)
        return error_set(err, ERR_INVALID, "it is a %s, and the protocol carries only tensors",
                         structured ? "sequence or map" : "sparse tensor or opaque value");
    spec->type = TYPE_BYTES;
    spec->as_json = true;
    set_one_free_axis(spec);
    return true;
}

static bool describe_port(const runtime *rt, const OrtSession *session, port_kind kind,
                          size_t index, tensor_spec *spec, error *err) {
    char *name;
    if (!ort_ok(kind.name(session, index, rt->allocator, &name), err)) return false;
    *spec = (tensor_spec){.name = xstrdup(name), .presence = kind.presence};
    rt->allocator->Free(rt->allocator, name);

    OrtTypeInfo *type = NULL;
    bool ok = ort_ok(kind.type(session, index, &type), err) &&
              describe_type(type, kind.is_output, spec, err);
    ort->ReleaseTypeInfo(type);
    return ok || error_within(err, "%s '%s'", kind.is_output ? "output" : "input", spec->name);
}

static bool describe_ports(const runtime *rt, const OrtSession *session, port_kind kind,
                           spec_list *specs, error *err) {
    size_t count;
    if (!ort_ok(kind.count(session, &count), err)) return false;
    specs->items = xrealloc(specs->items, specs->count + count, sizeof *specs->items);
    for (size_t i = 0; i < count; i++) {
        tensor_spec *spec = &specs->items[specs->count];
        *spec = (tensor_spec){0};
        if (describe_port(rt, session, kind, i, spec, err)) {
            specs->count++;
            continue;
        }
        spec_free(spec);
        /* A weight that no request could override is no reason to refuse the model. */
        if (kind.presence != DEFAULTED) return false;
    }
    return true;
}

/* Some exporters store a whole vocabulary or configuration there, which nothing of ours reads. */
static void read_metadata(const runtime *rt, const OrtSession *session, pair_list *out) {
    enum { MOST_ENTRIES = 64, LONGEST_VALUE = 512 * KIB };
    OrtAllocator *heap = rt->allocator;
    OrtModelMetadata *metadata;
    char **keys = NULL;
    int64_t count = 0;
    error ignored;
    if (!ort_ok(ort->SessionGetModelMetadata(session, &metadata), &ignored)) return;
    ort_ok(ort->ModelMetadataGetCustomMetadataMapKeys(metadata, heap, &keys, &count), &ignored);
    for (int64_t i = 0; i < count; i++) {
        char *value = NULL;
        ort_ok(ort->ModelMetadataLookupCustomMetadataMap(metadata, heap, keys[i], &value),
               &ignored);
        if (value && strlen(value) <= LONGEST_VALUE && out->count < MOST_ENTRIES)
            pairs_suggest(out, keys[i], value);
        heap->Free(heap, value);
        heap->Free(heap, keys[i]);
    }
    heap->Free(heap, (void *)keys);
    ort->ReleaseModelMetadata(metadata);
}

bool describe_session(const runtime *rt, const OrtSession *session, signature *out, error *err) {
    port_kind inputs = {ort->SessionGetInputCount, ort->SessionGetInputName,
                        ort->SessionGetInputTypeInfo, REQUIRED, false};
    port_kind initializers = {ort->SessionGetOverridableInitializerCount,
                              ort->SessionGetOverridableInitializerName,
                              ort->SessionGetOverridableInitializerTypeInfo, DEFAULTED, false};
    port_kind outputs = {ort->SessionGetOutputCount, ort->SessionGetOutputName,
                         ort->SessionGetOutputTypeInfo, REQUIRED, true};
    read_metadata(rt, session, &out->metadata);
    return describe_ports(rt, session, inputs, &out->inputs, err) &&
           describe_ports(rt, session, initializers, &out->inputs, err) &&
           describe_ports(rt, session, outputs, &out->outputs, err);
}
