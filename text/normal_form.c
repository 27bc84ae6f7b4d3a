#include "text/normal_form.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "text/unicode.h"
#include "text/unicode_age.h"

enum { LONGEST_DECOMPOSITION = 18, HANGUL_BEFORE_FINALS = 0x11a7 };

typedef struct part {
    int32_t c;
    uint32_t place;    /* before sorting, which must be stable */
    uint8_t combining; /* its class; 0 for a starter */
    uint8_t consumes;  /* how many characters of the input it stands for */
} part;

/* NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): utf8proc's options are flags */
static void decompose(normal_form form, workspace *w, uint32_t c, buffer *parts) {
    int32_t found[LONGEST_DECOMPOSITION];
    utf8proc_option_t options = UTF8PROC_DECOMPOSE | (form.compatible ? UTF8PROC_COMPAT : 0);
    if (has_recent_decomposition(c)) options = 0;
    utf8proc_ssize_t count =
        utf8proc_decompose_char((int32_t)c, found, LONGEST_DECOMPOSITION, options, NULL);
    for (utf8proc_ssize_t i = 0; i < MIN(count, LONGEST_DECOMPOSITION); i++) {
        uint8_t combining = (uint8_t)utf8proc_get_property(found[i])->combining_class;
        if (combining && has_recent_category(c)) combining = 0;
        part *p = workspace_extend(w, parts, sizeof *p);
        if (p) *p = (part){found[i], (uint32_t)(parts->size / sizeof *p), combining, i == 0};
    }
}

static int by_class(const void *left, const void *right) {
    const part *a = left, *b = right;
    if (a->combining != b->combining) return a->combining - b->combining;
    return (a->place > b->place) - (a->place < b->place);
}

static void sort_marks(part *parts, size_t count) {
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && parts[end].combining;)
            end++;
        if (end - start > 1) qsort(parts + start, end - start, sizeof *parts, by_class);
    }
}

static bool combine(part *starter, const part *next) {
    /* utf8proc before 2.10 takes this vowel for an empty final, and swallows it. */
    if (next->c == HANGUL_BEFORE_FINALS) return false;
    int32_t pair[] = {starter->c, next->c};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1) return false;
    starter->c = pair[0];
    starter->consumes += next->consumes;
    return true;
}

/* NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange) */

/* Returns how many parts are left. */
static size_t compose(part *parts, size_t count) {
    size_t kept = 0;
    part *starter = NULL;
    for (size_t i = 0; i < count; i++) {
        bool reaches = starter && (starter == &parts[kept - 1] ||
                                   parts[kept - 1].combining < parts[i].combining);
        if (reaches && combine(starter, &parts[i])) continue;
        parts[kept++] = parts[i];
        if (!parts[i].combining) starter = &parts[kept - 1];
    }
    return kept;
}

/* Origins are dealt out in the input's order, wherever a mark has moved, so that offsets rise. */
static void write_parts(normal_form form, workspace *w, passage in, buffer *gathered, draft *out) {
    part *parts = (part *)(void *)gathered->data;
    size_t count = gathered->size / sizeof *parts, at = 0, last = 0;
    sort_marks(parts, count);
    if (form.composed) count = compose(parts, count);
    for (size_t i = 0; i < count; i++) {
        draft_put_char(w, out, (uint32_t)parts[i].c, in.origins[parts[i].consumes ? at : last]);
        for (uint8_t n = 0; n < parts[i].consumes; n++) {
            last = at;
            at += char_size(in.data[at]);
        }
    }
}

/* Nothing before these can combine with them, or change places with anything after them. */
static bool stands_apart(const char *text) {
    return is_ascii(*text) || is_ideograph(char_at(text));
}

void normal_form_apply(normal_form form, workspace *w, passage in, draft *out) {
    buffer *parts = &w->scratch[0];
    for (size_t at = 0; at < in.size && !w->failed;) {
        size_t start = at;
        while (at < in.size && is_ascii(in.data[at]))
            at++;
        /* The last of the ASCII may take the marks that follow. */
        if (at > start && at < in.size) at--;
        draft_copy_text(w, out, passage_slice(in, start, at));

        parts->size = 0;
        for (start = at; at < in.size && (at == start || !stands_apart(in.data + at));
             at += char_size(in.data[at]))
            decompose(form, w, char_at(in.data + at), parts);
        write_parts(form, w, passage_slice(in, start, at), parts, out);
    }
}
