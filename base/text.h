/* UTF-8, lists of words, and help for misspelt names. */
#pragma once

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

/* Cuts the next word off `*list`, which may be NULL. False when none is left. */
bool take_word(const char **list, const char *separators, bytes *out);

/* Finds the likeliest of several names: set `wrong`, and offer each one. */
typedef struct suggestion {
    bytes wrong;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
} suggestion;

void suggestion_offer(suggestion *s, const char *name);
