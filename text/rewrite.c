#include "text/rewrite.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { NOT_ONE_BYTE = 0xff };

typedef void rewriter(const rewrite *r, workspace *w, passage in, draft *out);

struct rewrite {
    rewriter *apply;
    char_map *map;
    uint8_t map_of_ascii[128];
    normal_form form;
    charsmap *charsmap;
    bool strips_left, strips_right;
    prefix_rule rule;
    pattern *pattern;
    buffer text;
};

static rewrite *create(rewrite model) {
    return memcpy(xmalloc(sizeof model), &model, sizeof model);
}

static void map_chars(const rewrite *r, workspace *w, passage in, draft *out) {
    for (size_t at = 0; at < in.size && !w->failed; at += char_size(in.data[at])) {
        uint32_t c = char_at(in.data + at), mapped[3];
        if (c < COUNT_OF(r->map_of_ascii) && r->map_of_ascii[c] != NOT_ONE_BYTE) {
            draft_put(w, out, (bytes){(const char *)&r->map_of_ascii[c], 1}, in.origins[at]);
            continue;
        }
        for (size_t i = 0, count = r->map(c, mapped); i < count; i++)
            draft_put_char(w, out, mapped[i], in.origins[at]);
    }
}

rewrite *rewrite_chars(char_map *map) {
    rewrite *r = create((rewrite){.apply = map_chars, .map = map});
    for (uint32_t c = 0, mapped[3]; c < COUNT_OF(r->map_of_ascii); c++)
        r->map_of_ascii[c] =
            map(c, mapped) == 1 && mapped[0] < 0x80 ? (uint8_t)mapped[0] : NOT_ONE_BYTE;
    return r;
}

static size_t lowercase(uint32_t c, uint32_t out[3]) {
    enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 };
    out[0] = (uint32_t)utf8proc_tolower((int32_t)c);
    out[1] = DOT_ABOVE;
    return c == DOTTED_CAPITAL_I ? 2 : 1;
}

rewrite *rewrite_lowercase(void) {
    return rewrite_chars(lowercase);
}

/* The 68 bytes that are not printable in Latin-1 follow it, in order. */
static uint32_t char_of_byte(uint8_t byte) {
    if (byte <= ' ') return 0x100 + byte;
    if (byte >= 0x7f && byte <= 0xa0) return 0x121 + byte - 0x7f;
    return byte == 0xad ? 0x143 : byte;
}

static void map_bytes(const rewrite *r, workspace *w, passage in, draft *out) {
    (void)r;
    for (size_t at = 0; at < in.size; at++) {
        uint32_t c = char_of_byte((uint8_t)in.data[at]);
        if (c < 0x80)
            draft_put(w, out, (bytes){in.data + at, 1}, in.origins[at]);
        else
            draft_put_char(w, out, c, in.origins[at]);
    }
}

rewrite *rewrite_bytes(void) {
    return create((rewrite){.apply = map_bytes});
}

static void normalize(const rewrite *r, workspace *w, passage in, draft *out) {
    normal_form_apply(r->form, w, in, out);
}

rewrite *rewrite_normal_form(normal_form form) {
    return create((rewrite){.apply = normalize, .form = form});
}

static void look_up(const rewrite *r, workspace *w, passage in, draft *out) {
    charsmap_apply(r->charsmap, w, in, out);
}

rewrite *rewrite_charsmap(charsmap *map) {
    return create((rewrite){.apply = look_up, .charsmap = map});
}

static void strip(const rewrite *r, workspace *w, passage in, draft *out) {
    size_t start = r->strips_left ? white_space_end(passage_text(in), 0) : 0;
    size_t end = r->strips_right ? white_space_start(passage_text(in), in.size) : in.size;
    draft_copy_text(w, out, passage_slice(in, start, MAX(start, end)));
}

rewrite *rewrite_strip(bool left, bool right) {
    return create((rewrite){.apply = strip, .strips_left = left, .strips_right = right});
}

static void prepend(const rewrite *r, workspace *w, passage in, draft *out) {
    bytes prefix = buffer_view(&r->text);
    bool in_place = r->rule != PREFIX_IF_MISSING_AT_START || in.origins[0] == w->text_start;
    if (r->rule == PREFIX_ALWAYS || (in_place && !bytes_start_with(passage_text(in), prefix)))
        draft_put(w, out, prefix, in.origins[0]);
    draft_copy_text(w, out, in);
}

rewrite *rewrite_prefix(bytes prefix, prefix_rule rule) {
    rewrite *r = create((rewrite){.apply = prepend, .rule = rule});
    buffer_append(&r->text, prefix.data, prefix.size);
    return r;
}

static void replace(const rewrite *r, workspace *w, passage in, draft *out) {
    size_t copied = 0;
    for (match m = {0}; !w->failed && pattern_next(r->pattern, w, passage_text(in), &m);
         copied = m.end) {
        draft_copy_text(w, out, passage_slice(in, copied, m.start));
        draft_put(w, out, buffer_view(&r->text), in.origins[MAX(m.end, 1) - 1]);
    }
    draft_copy_text(w, out, passage_slice(in, copied, in.size));
}

rewrite *rewrite_replace(pattern *old, bytes new) {
    rewrite *r = create((rewrite){.apply = replace, .pattern = old});
    buffer_append(&r->text, new.data, new.size);
    return r;
}

void rewrite_free(rewrite *r) {
    if (!r) return;
    charsmap_free(r->charsmap);
    pattern_free(r->pattern);
    buffer_free(&r->text);
    free(r);
}

bool rewrite_reaches_far(const rewrite *r) {
    return r && pattern_reaches_far(r->pattern);
}

passage rewrite_apply(const rewrite *r, workspace *w, passage in, draft *out) {
    out->size = 0;
    if (in.size > 0 && draft_reserve(w, out, in.size)) r->apply(r, w, in, out);
    if (w->failed) out->size = 0;
    return draft_view(out);
}
