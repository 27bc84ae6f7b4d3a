#include "engine/feed.h"

#include "engine/values.h"

stack stack_of(size_t index, const tensor *parts, size_t count, padding pad) {
    tensor whole = parts[0];
    int64_t *dims = whole.shape.dims;
    whole.data = NULL;
    for (size_t i = 1; i < count; i++) {
        whole.size += parts[i].size;
        dims[0] += parts[i].shape.dims[0];
        if (pad.axis) dims[pad.axis] = MAX(dims[pad.axis], parts[i].shape.dims[pad.axis]);
    }
    if (pad.axis) whole.size = tensor_count(&whole) * datatype_width(whole.type);
    return (stack){index, parts, count, pad, whole};
}

void stack_copy(const stack *s, void *to) {
    for (const tensor *part = s->parts; part < s->parts + s->count; part++) {
        if (s->pad.axis && s->count > 1)
            to = tensor_copy_along(part, s->pad.axis, s->whole.shape.dims[s->pad.axis],
                                   &s->pad.value, to);
        else if (part->size > 0)
            to = mempcpy(to, part->data, part->size);
    }
}

static bool fill_strings(OrtValue *value, const stack *s, error *err) {
    size_t index = 0;
    for (size_t i = 0; i < s->count; i++) {
        for (bytes rest = tensor_bytes(&s->parts[i]), text; tensor_take_string(&rest, &text);) {
            /* The simpler calls take C strings, and would stop at a NUL. */
            char *to;
            if (!ort_ok(ort->GetResizedStringTensorElementBuffer(value, index++, text.size, &to),
                        err))
                return false;
            memcpy(to, text.data, text.size);
        }
    }
    return true;
}

bool stack_value(const runtime *rt, const stack *s, OrtAllocator *allocator, OrtValue **out,
                 error *err) {
    if (s->whole.type == TYPE_BYTES)
        return value_create(rt->allocator, &s->whole, out, err) && fill_strings(*out, s, err);
    if (s->count == 1) return value_wrap(rt, s->parts, out, err);

    void *to;
    if (!value_create(allocator, &s->whole, out, err) ||
        !ort_ok(ort->GetTensorMutableData(*out, &to), err))
        return false;
    stack_copy(s, to);
    return true;
}

size_t feed_size(const feed *f) {
    size_t size = 0;
    for (size_t i = 0; i < f->input_count; i++)
        size += f->inputs[i].whole.size;
    return size;
}
