#include "base/json_write.h"

#include "base/number.h"
#include "base/text.h"

enum {
    DELETE = 0x7f,
    LAST_CONTROL = 0x9f,
    LINE_SEPARATOR = 0x2028,
    PARAGRAPH_SEPARATOR = 0x2029,
    REPLACEMENT = 0xfffd
};

/* JSON asks only for those below the blank, but terminals and readers of logs obey the others too.
 */
static bool is_control(uint32_t c) {
    return c < ' ' || (c >= DELETE && c <= LAST_CONTROL) || c == LINE_SEPARATOR ||
           c == PARAGRAPH_SEPARATOR;
}

static void put_escape(buffer *out, uint32_t c) {
    static const char named[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *found = c < DELETE ? memchr(named, (int)c, sizeof named - 1) : NULL;
    if (found)
        buffer_append(out, (char[]){'\\', letters[found - named]}, 2);
    else
        buffer_printf(out, "\\u%04x", c);
}

bool json_put_escaped(buffer *out, bytes text, bool escape_quotes) {
    bool valid = true;
    size_t written = 0;
    for (size_t at = 0; at < text.size;) {
        uint32_t c = (unsigned char)text.data[at];
        size_t size = c <= DELETE ? 1 : utf8_read(bytes_after(text, at), &c);
        if (size > 0 && !is_control(c) && !(escape_quotes && (c == '"' || c == '\\'))) {
            at += size;
            continue;
        }
        buffer_append(out, text.data + written, at - written);
        put_escape(out, size > 0 ? c : REPLACEMENT);
        valid &= size > 0;
        written = at += MAX(size, 1);
    }
    if (written < text.size) buffer_append(out, text.data + written, text.size - written);
    return valid;
}

bool json_put_string(buffer *out, bytes text) {
    buffer_putc(out, '"');
    bool valid = json_put_escaped(out, text, true);
    buffer_putc(out, '"');
    return valid;
}

void json_put_unsigned(buffer *out, uint64_t value) {
    char *end = number_write_unsigned(buffer_reserve(out, NUMBER_ROOM), value);
    out->size = (size_t)(end - out->data);
}

static char *write_element(char *at, const tensor *t, size_t index) {
    uint64_t bits = tensor_bits(t, index);
    if (datatype_is_float(t->type)) return number_write_float(at, t->type, bits);
    if (datatype_is_signed(t->type)) return number_write_signed(at, (int64_t)bits);
    if (t->type == TYPE_BOOL) return stpcpy(at, bits ? "true" : "false");
    return number_write_unsigned(at, bits);
}

void json_put_element(buffer *out, const tensor *t, size_t index) {
    char *end = write_element(buffer_reserve(out, NUMBER_ROOM), t, index);
    out->size = (size_t)(end - out->data);
}

bool json_put_data(buffer *out, const tensor *t) {
    bool valid = true;
    buffer_putc(out, '[');
    if (t->type == TYPE_BYTES) {
        for (bytes rest = tensor_bytes(t), element; tensor_take_string(&rest, &element);) {
            valid &= json_put_string(out, element);
            buffer_putc(out, ',');
        }
    } else if (t->type == TYPE_FP32) {
        for (size_t i = 0, count = tensor_count(t); i < count; i += NUMBER_BLOCK) {
            size_t block = MIN(count - i, NUMBER_BLOCK);
            char *end = number_write_floats(buffer_reserve(out, block * NUMBER_ROOM),
                                            (const uint32_t *)t->data + i, block);
            out->size = (size_t)(end - out->data);
        }
    } else {
        for (size_t i = 0, count = tensor_count(t); i < count; i++) {
            char *end = write_element(buffer_reserve(out, NUMBER_ROOM), t, i);
            *end++ = ',';
            out->size = (size_t)(end - out->data);
        }
    }
    json_close(out, ']');
    return valid;
}

size_t json_data_most(const tensor *t) {
    /* The longest element, with its comma; a string's bytes are counted apart. */
    static const uint8_t longest[TYPE_COUNT] = {
        [TYPE_BOOL] = 6,    [TYPE_UINT8] = 4, [TYPE_UINT16] = 6, [TYPE_UINT32] = 11,
        [TYPE_UINT64] = 21, [TYPE_INT8] = 5,  [TYPE_INT16] = 7,  [TYPE_INT32] = 12,
        [TYPE_INT64] = 21,  [TYPE_FP16] = 16, [TYPE_BF16] = 20,  [TYPE_FP32] = 20,
        [TYPE_FP64] = 26,
    };
    enum { SCRATCH = NUMBER_BLOCK * NUMBER_ROOM };
    size_t count = tensor_count(t);
    return (t->type == TYPE_BYTES ? LONGEST_ESCAPE * t->size : longest[t->type] * count) +
           MIN((count + 1) * NUMBER_ROOM, SCRATCH);
}

static tensor tensor_of_floats(const float *values, size_t count) {
    return (tensor){TYPE_FP32, {1, {(int64_t)count}}, values, count * sizeof *values};
}

void json_put_float(buffer *out, float value) {
    tensor one = tensor_of_floats(&value, 1);
    json_put_element(out, &one, 0);
}

void json_put_floats(buffer *out, const float *values, size_t count) {
    tensor all = tensor_of_floats(values, count);
    json_put_data(out, &all);
}

size_t json_floats_most(size_t count) {
    tensor all = tensor_of_floats(NULL, count);
    return json_data_most(&all);
}

void json_put_shape(buffer *out, const shape *s) {
    tensor dims = {TYPE_INT64, {1, {(int64_t)s->rank}}, s->dims, s->rank * sizeof *s->dims};
    json_put_data(out, &dims);
}

void json_put_form(buffer *out, datatype type, const shape *s) {
    buffer_puts(out, "\"datatype\":\"");
    buffer_puts(out, datatype_name(type));
    buffer_puts(out, "\",\"shape\":");
    json_put_shape(out, s);
}
