#include "server/grpc/typed_contents.h"

#include <inttypes.h>

typedef Inference__InferTensorContents contents;
typedef const ProtobufCFieldDescriptor field;

static const ProtobufCMessageDescriptor *const all = &inference__infer_tensor_contents__descriptor;

/* NULL for FP16 and BF16. */
static field *field_for(datatype type) {
    static const unsigned numbers[TYPE_COUNT] = {
        [TYPE_BOOL] = 1,   [TYPE_INT8] = 2,  [TYPE_INT16] = 2,  [TYPE_INT32] = 2,
        [TYPE_INT64] = 3,  [TYPE_UINT8] = 4, [TYPE_UINT16] = 4, [TYPE_UINT32] = 4,
        [TYPE_UINT64] = 5, [TYPE_FP32] = 6,  [TYPE_FP64] = 7,   [TYPE_BYTES] = 8};
    return protobuf_c_message_descriptor_get_field(all, numbers[type]);
}

static size_t count_in(const contents *c, field *f) {
    return c ? *(const size_t *)((const char *)c + f->quantifier_offset) : 0;
}

static field *find_other_values(const contents *c, field *expected) {
    for (field *f = all->fields; f < all->fields + all->n_fields; f++)
        if (f != expected && count_in(c, f) > 0) return f;
    return NULL;
}

bool typed_contents_are_empty(const contents *c) {
    return !find_other_values(c, NULL);
}

static bool check_values(const contents *c, const tensor *t, error *err) {
    const char *type = datatype_name(t->type);
    field *f = field_for(t->type), *other = find_other_values(c, f);
    size_t count = tensor_count(t);
    if (!f)
        return (count == 0 && !other) ||
               error_set(err, ERR_INVALID, "%s can come only in 'raw_input_contents'", type);
    if (other)
        return error_set(err, ERR_INVALID, "%s goes in '%s', not in '%s'", type, f->name,
                         other->name);
    return count_in(c, f) == count ||
           error_set(err, ERR_INVALID, "shape %s takes %zu value%s, but '%s' has %zu",
                     shape_text(&t->shape).text, count, plural(count), f->name, count_in(c, f));
}

static size_t size_of_strings(const contents *c, size_t count) {
    size_t size = count * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++)
        size += c->bytes_contents[i].len;
    return size;
}

static void copy_strings(const contents *c, char *to) {
    for (size_t i = 0; i < c->n_bytes_contents; i++) {
        ProtobufCBinaryData text = c->bytes_contents[i];
        to = mempcpy(to, &(uint32_t){(uint32_t)text.len}, sizeof(uint32_t));
        if (text.len > 0) to = mempcpy(to, text.data, text.len);
    }
}

/* These all come as 32 bits. */
static bool narrow(const contents *c, const tensor *t, void *to, error *err) {
    int64_t range = INT64_C(1) << 8 * datatype_width(t->type);
    int64_t least = datatype_is_signed(t->type) ? -range / 2 : 0;
    for (size_t i = 0, count = tensor_count(t); i < count; i++) {
        int64_t value = t->type == TYPE_BOOL ? c->bool_contents[i] != 0
                        : least < 0          ? (int64_t)c->int_contents[i]
                                             : (int64_t)c->uint_contents[i];
        if (value < least || value >= least + range)
            return error_set(err, ERR_INVALID, "value %zu is %" PRId64 ", which %s cannot hold", i,
                             value, datatype_name(t->type));
        if (range == 256)
            ((uint8_t *)to)[i] = (uint8_t)value;
        else
            ((uint16_t *)to)[i] = (uint16_t)value;
    }
    return true;
}

bool typed_contents_read(input *in, const contents *c, error *err) {
    tensor *t = &in->tensor;
    if (!input_check_form(in, err) || !check_values(c, t, err)) return false;
    size_t count = tensor_count(t), width = datatype_width(t->type);
    t->size = t->type == TYPE_BYTES ? size_of_strings(c, count) : count * width;
    void *room = job_alloc(in->inference->job, t->size, err);
    if (!(t->data = room) || count == 0) return room;

    if (t->type == TYPE_BYTES)
        copy_strings(c, room);
    else if (width >= sizeof(uint32_t))
        memcpy(room, *(void *const *)((const char *)c + field_for(t->type)->offset), t->size);
    else
        return narrow(c, t, room, err);
    return true;
}
