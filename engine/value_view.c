#include "engine/value_view.h"

#include "base/json_write.h"
#include "engine/values.h"

/* A tensor taken out of a sequence or a map, and what keeps its data alive. */
typedef struct part {
    OrtValue *value;
    buffer scratch;
    tensor tensor;
    bytes unread;
} part;

static bool part_open(const runtime *rt, const OrtValue *whole, int index, part *p, error *err) {
    if (!ort_ok(ort->GetValue(whole, index, rt->allocator, &p->value), err) ||
        !value_view_tensor(p->value, &p->scratch, &p->tensor, err))
        return false;
    p->unread = tensor_bytes(&p->tensor);
    return true;
}

static void part_close(part *p) {
    ort->ReleaseValue(p->value);
    buffer_free(&p->scratch);
}

static void put_next(buffer *out, part *p, size_t index, bool as_key) {
    bytes text;
    if (p->tensor.type == TYPE_BYTES) {
        if (tensor_take_string(&p->unread, &text)) json_put_string(out, text);
        return;
    }
    if (as_key) buffer_putc(out, '"');
    json_put_element(out, &p->tensor, index);
    if (as_key) buffer_putc(out, '"');
}

static bool put_map(const runtime *rt, const OrtValue *map, buffer *out, error *err) {
    part keys = {0}, values = {0};
    bool ok = part_open(rt, map, 0, &keys, err) && part_open(rt, map, 1, &values, err);
    buffer_putc(out, '{');
    for (size_t i = 0, count = ok ? tensor_count(&keys.tensor) : 0; i < count; i++) {
        if (i > 0) buffer_putc(out, ',');
        put_next(out, &keys, i, true);
        buffer_putc(out, ':');
        put_next(out, &values, i, false);
    }
    buffer_putc(out, '}');
    part_close(&keys);
    part_close(&values);
    return ok;
}

static bool put_tensor(const OrtValue *value, buffer *out, error *err) {
    buffer scratch = {0};
    tensor t = {0};
    bool ok = value_view_tensor(value, &scratch, &t, err);
    if (ok) {
        buffer_putc(out, '{');
        json_put_form(out, t.type, &t.shape);
        buffer_puts(out, ",\"data\":");
        json_put_data(out, &t);
        buffer_putc(out, '}');
    }
    buffer_free(&scratch);
    return ok;
}

static bool put_text(const runtime *rt, const OrtValue *item, buffer *out, error *err) {
    ONNXType kind;
    size_t opened = tensor_open_string(out);
    bool ok = ort_ok(ort->GetValueType(item, &kind), err) &&
              (kind == ONNX_TYPE_MAP ? put_map(rt, item, out, err) : put_tensor(item, out, err));
    tensor_close_string(out, opened);
    return ok;
}

/* Appends one BYTES element for each item of a sequence, or one for a map: an object for a map, and
 * {"datatype","shape","data"} for a tensor. */
static bool put_texts(const runtime *rt, const OrtValue *value, buffer *out, int64_t *count,
                      error *err) {
    ONNXType kind;
    size_t length = 1;
    if (!ort_ok(ort->GetValueType(value, &kind), err)) return false;
    *count = 1;
    if (kind == ONNX_TYPE_MAP) return put_text(rt, value, out, err);

    bool ok = ort_ok(ort->GetValueCount(value, &length), err);
    for (size_t i = 0; ok && i < length; i++) {
        OrtValue *item = NULL;
        ok = ort_ok(ort->GetValue(value, (int)i, rt->allocator, &item), err) &&
             put_text(rt, item, out, err);
        ort->ReleaseValue(item);
    }
    *count = (int64_t)length;
    return ok;
}

bool value_view(const runtime *rt, const OrtValue *value, buffer *scratch, tensor *out,
                error *err) {
    int present = 0;
    ONNXType kind;
    scratch->size = 0;
    if (value && !ort_ok(ort->HasValue(value, &present), err)) return false;
    /* An optional output that holds nothing is served as an empty list. */
    *out = (tensor){.type = out->type, .shape = {1, {0}}};
    if (!present) return true;

    if (!ort_ok(ort->GetValueType(value, &kind), err)) return false;
    if (kind == ONNX_TYPE_TENSOR) return value_view_tensor(value, scratch, out, err);
    if (!put_texts(rt, value, scratch, &out->shape.dims[0], err)) return false;
    out->data = buffer_view(scratch).data;
    out->size = scratch->size;
    return true;
}
