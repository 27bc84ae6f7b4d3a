#include "text/unicode.h"

#include <utf8proc.h>

#include "text/unicode_age.h"

/* These have since left the category that the library has them in. */
enum { FORMER_MARK = 0x1734, FORMER_FULL_STOP = 0x166d, FORMER_SANDHI_SIGN = 0x111c9 };

static bool within(uint32_t c, uint32_t first, uint32_t last) {
    return c >= first && c <= last;
}

static bool in_categories(uint32_t c, utf8proc_category_t first, utf8proc_category_t last) {
    return within(utf8proc_category((int32_t)c), first, last);
}

bool is_white_space(uint32_t c) {
    if (c <= 0x85) return c == ' ' || within(c, '\t', '\r') || c == 0x85;
    return in_categories(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_letter(uint32_t c) {
    return in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool is_numeric(uint32_t c) {
    if (c < 0x80) return within(c, '0', '9');
    return in_categories(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_mark(uint32_t c) {
    return in_categories(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) && !has_recent_category(c);
}

bool is_nonspacing_mark(uint32_t c) {
    return c == FORMER_MARK || (in_categories(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN) &&
                                !has_recent_category(c));
}

bool is_punctuation(uint32_t c) {
    if (c < 0x80) return within(c, '!', '~') && !within(c | 0x20, 'a', 'z') && !is_numeric(c);
    return c == FORMER_FULL_STOP || c == FORMER_SANDHI_SIGN ||
           (in_categories(c, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO) &&
            !has_recent_category(c));
}

bool is_invisible(uint32_t c) {
    return in_categories(c, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) && !has_recent_category(c);
}

/* These are symbols by category, yet alphabetic. */
static bool is_enclosed_letter(uint32_t c) {
    return within(c, 0x24b6, 0x24e9) || within(c, 0x1f130, 0x1f149) ||
           within(c, 0x1f150, 0x1f169) || within(c, 0x1f170, 0x1f189);
}

bool is_word_char(uint32_t c) {
    bool is_joiner = within(c, 0x200c, 0x200d);
    return in_categories(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           in_categories(c, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PC) || is_joiner ||
           is_enclosed_letter(c);
}

bool is_ideograph(uint32_t c) {
    return within(c, 0x3400, 0x4dbf) || within(c, 0x4e00, 0x9fff) || within(c, 0xf900, 0xfaff) ||
           within(c, 0x20000, 0x2a6df) || within(c, 0x2a700, 0x2b81f) ||
           within(c, 0x2b920, 0x2ceaf) || within(c, 0x2f800, 0x2fa1f);
}

size_t white_space_end(bytes text, size_t at) {
    while (at < text.size && is_white_space(char_at(text.data + at)))
        at += char_size(text.data[at]);
    return at;
}

size_t white_space_start(bytes text, size_t at) {
    while (at > 0 && is_white_space(char_at(text.data + char_before(text.data, at))))
        at = char_before(text.data, at);
    return at;
}
