#include "base/base64.h"

enum { DIGITS = 64 };
enum { BLANK = DIGITS, PADDING, WRONG };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void list_values(uint8_t value_of[static UINT8_MAX + 1]) {
    memset(value_of, WRONG, UINT8_MAX + 1);
    for (int i = 0; i < DIGITS; i++)
        value_of[(uint8_t)digits[i]] = (uint8_t)i;
    value_of['-'] = value_of['+'];
    value_of['_'] = value_of['/'];
    value_of['\r'] = value_of['\n'] = value_of[' '] = value_of['\t'] = BLANK;
    value_of['='] = PADDING;
}

bool base64_decode(bytes text, char *out, size_t *size) {
    uint8_t value_of[UINT8_MAX + 1];
    list_values(value_of);
    const uint8_t *at = (const uint8_t *)text.data, *end = at + text.size;
    while (at < end && (value_of[end[-1]] == PADDING || value_of[end[-1]] == BLANK))
        end--;

    char *to = out;
    uint32_t bits = 0;
    int held = 0;
    for (; at < end; at++) {
        uint8_t value = value_of[*at];
        if (value == BLANK) continue;
        if (value >= DIGITS) return false;
        bits = bits << 6 | value;
        held += 6;
        if (held >= 8) *to++ = (char)(bits >> (held -= 8));
    }
    *size = (size_t)(to - out);
    return held < 6;
}

void base64_put(buffer *out, bytes data) {
    char *to = buffer_reserve(out, (data.size + 2) / 3 * 4);
    for (size_t at = 0; at < data.size; at += 3) {
        size_t size = MIN(data.size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < size; i++)
            group |= (uint32_t)(uint8_t)data.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *to++ = (char)(i <= size ? digits[group >> (18 - 6 * i) & (DIGITS - 1)] : '=');
    }
    out->size = (size_t)(to - out->data);
}
