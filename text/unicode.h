/* Characters of text that is known to be UTF-8, and the classes that tokenizers sort them into. */
#pragma once

#include "base/text.h"

static inline size_t char_size(char lead) {
    uint8_t byte = (uint8_t)lead;
    return byte < 0x80 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

static inline bool is_ascii(char byte) {
    return (uint8_t)byte < 0x80;
}

static inline bool is_continuation(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

static inline uint32_t char_at(const char *text) {
    uint32_t c = (uint8_t)*text;
    if (!is_ascii(*text)) utf8_read((bytes){text, char_size(*text)}, &c);
    return c;
}

/* Where the character that ends at `at` begins. */
static inline size_t char_before(const char *text, size_t at) {
    do
        at--;
    while (at > 0 && is_continuation(text[at]));
    return at;
}

typedef bool char_class(uint32_t c);

bool is_white_space(uint32_t c);
bool is_letter(uint32_t c);
bool is_numeric(uint32_t c);
bool is_mark(uint32_t c);
bool is_nonspacing_mark(uint32_t c);
/* With every ASCII symbol, such as $ and +. */
bool is_punctuation(uint32_t c);
/* Controls, formats and private use, but not what is unassigned. */
bool is_invisible(uint32_t c);
/* What \w matches. */
bool is_word_char(uint32_t c);
/* The blocks that BERT's authors listed, one of which they mistyped. */
bool is_ideograph(uint32_t c);

/* Where the white space that begins at `at` ends, and where that which ends at `at` begins. */
size_t white_space_end(bytes text, size_t at);
size_t white_space_start(bytes text, size_t at);
