#include "base/base64.h"

static int value_of(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (c >= '0' && c <= '9') return c - '0' + 52;
    return c == '+' || c == '-' ? 62 : c == '/' || c == '_' ? 63 : -1;
}

bool base64_decode(bytes text, char *out, size_t *size) {
    uint32_t bits = 0;
    int held = 0;
    bool padded = false;
    *size = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        int value = value_of(c);
        if (value < 0 && !memchr("=\r\n \t", c, 5)) return false;
        padded |= c == '=';
        if (value < 0) continue;
        if (padded) return false;
        bits = bits << 6 | (uint32_t)value;
        held += 6;
        if (held >= 8) out[(*size)++] = (char)(bits >> (held -= 8));
    }
    return held < 6;
}
