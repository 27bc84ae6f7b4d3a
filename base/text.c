#include "base/text.h"

#include <ctype.h>
#include <utf8proc.h>

size_t utf8_read(bytes text, uint32_t *code_point) {
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.data,
                                             (utf8proc_ssize_t)text.size, (int32_t *)code_point);
    return (size_t)MAX(size, 0);
}

size_t utf8_next(bytes text) {
    return utf8_read(text, &(uint32_t){0});
}

bool utf8_valid(bytes text) {
    for (size_t size; text.size > 0; text = bytes_after(text, size))
        if ((size = utf8_next(text)) == 0) return false;
    return true;
}

void utf8_put_mended(buffer *out, bytes text) {
    for (size_t size; text.size > 0; text = bytes_after(text, MAX(size, 1))) {
        if ((size = utf8_next(text)) > 0)
            buffer_append(out, text.data, size);
        else
            buffer_puts(out, "\xef\xbf\xbd");
    }
}

char *utf8_write(char *out, uint32_t code_point) {
    return out + utf8proc_encode_char((int32_t)code_point, (uint8_t *)out);
}

bool code_point_is_alphanumeric(uint32_t code_point) {
    char group = *utf8proc_category_string((int32_t)code_point);
    return group == 'L' || group == 'N';
}

bytes bytes_trimmed(bytes view) {
    while (view.size > 0 && isspace((unsigned char)*view.data))
        view = bytes_after(view, 1);
    while (view.size > 0 && isspace((unsigned char)view.data[view.size - 1]))
        view.size--;
    return view;
}

bool take_word(const char **list, const char *separators, bytes *out) {
    if (!*list) return false;
    const char *start = *list + strspn(*list, separators);
    *out = (bytes){start, strcspn(start, separators)};
    *list = start + out->size;
    return out->size > 0;
}

bool words_include(const char *list, bytes word) {
    for (bytes each; take_word(&list, " ", &each);)
        if (bytes_equal(each, word)) return true;
    return false;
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
    bool near = distance <= MAX(right.size, s->wrong.size) / 2;
    if (!near || (s->best && distance >= s->distance)) return;
    s->best = name;
    s->distance = distance;
}
