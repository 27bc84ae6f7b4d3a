/* UTF-8, case, lists of words, and help for misspelt names. */
#pragma once

#include <strings.h>

#include "base/buffer.h"

/* The size of the character that `text` starts with, or 0 if that is not valid UTF-8. */
size_t utf8_next(bytes text);
size_t utf8_read(bytes text, uint32_t *code_point);
bool utf8_valid(bytes text);
/* Appends it with U+FFFD for each byte that is not UTF-8. */
void utf8_put_mended(buffer *out, bytes text);
/* Writes up to four bytes, and returns their end. */
char *utf8_write(char *out, uint32_t code_point);
/* Whether it is a letter or a number, of any script. */
bool code_point_is_alphanumeric(uint32_t code_point);

/* These two are blind to the case of ASCII's letters. */
static inline bool bytes_start_like(bytes view, const char *prefix) {
    return view.size >= strlen(prefix) && strncasecmp(view.data, prefix, strlen(prefix)) == 0;
}

static inline bool bytes_are_like(bytes view, const char *text) {
    return view.size == strlen(text) && bytes_start_like(view, text);
}

/* Without the white space at its ends. */
bytes bytes_trimmed(bytes view);

/* Cuts the next word off `*list`, which may be NULL. False when none is left. */
bool take_word(const char **list, const char *separators, bytes *out);
/* For a list with spaces between, which may be NULL. */
bool words_include(const char *list, bytes word);

/* Finds the likeliest of several names: set `wrong`, and offer each one. */
typedef struct suggestion {
    bytes wrong;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
} suggestion;

void suggestion_offer(suggestion *s, const char *name);
