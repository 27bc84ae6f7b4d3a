#include "base/text.h"

#include <ctype.h>

size_t utf8_next(bytes text) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *at = (const unsigned char *)text.data;
    if (at[0] < 0x80) return 1;

    size_t size = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc0 || at[0] > 0xf4 || size > text.size) return 0;
    uint32_t code = at[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[size] && code <= 0x10ffff && !surrogate ? size : 0;
}

bool utf8_valid(bytes text) {
    for (size_t size; text.size > 0; text = bytes_after(text, size))
        if ((size = utf8_next(text)) == 0) return false;
    return true;
}

char *utf8_write(char *out, uint32_t code_point) {
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (char)((more ? 0xff80U >> more : 0) | code_point >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code_point >> 6 * more & 0x3f));
    return out;
}

bool take_word(const char **list, const char *separators, bytes *out) {
    if (!*list) return false;
    const char *start = *list + strspn(*list, separators);
    *out = (bytes){start, strcspn(start, separators)};
    *list = start + out->size;
    return out->size > 0;
}

enum { LONGEST_NAME = 64 };

static int fold(char c) {
    return c == '_' ? '-' : tolower((unsigned char)c);
}

/* Levenshtein's distance, blind to case and to the difference between - and _. */
static size_t edit_distance(bytes a, bytes b) {
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= b.size; j++)
        row[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size; j++) {
            size_t replaced = diagonal + (fold(a.data[i]) != fold(b.data[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b.size];
}

void suggestion_offer(suggestion *s, const char *name) {
    bytes right = bytes_of(name);
    if (right.size > LONGEST_NAME || s->wrong.size > LONGEST_NAME) return;
    size_t distance = edit_distance(s->wrong, right);
    bool near = distance <= (MAX(right.size, s->wrong.size) + 1) / 2;
    if (!near || (s->best && distance >= s->distance)) return;
    s->best = name;
    s->distance = distance;
}
