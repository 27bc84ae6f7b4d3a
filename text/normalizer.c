#include "text/normalizer.h"

enum { REPLACEMENT_CHARACTER = 0xfffd };

static size_t bert_clean(uint32_t c, uint32_t out[3]) {
    bool is_layout = c == '\t' || c == '\n' || c == '\r';
    out[0] = is_white_space(c) ? ' ' : c;
    return is_layout || !(c == REPLACEMENT_CHARACTER || is_invisible(c));
}

static size_t space_ideographs(uint32_t c, uint32_t out[3]) {
    out[0] = out[1] = c;
    if (!is_ideograph(c)) return 1;
    out[0] = out[2] = ' ';
    return 3;
}

static size_t drop_nonspacing_marks(uint32_t c, uint32_t out[3]) {
    out[0] = c;
    return !is_nonspacing_mark(c);
}

static size_t drop_marks(uint32_t c, uint32_t out[3]) {
    out[0] = c;
    return !is_mark(c);
}

static size_t nmt_clean(uint32_t c, uint32_t out[3]) {
    bool is_blank = c == '\t' || c == '\n' || c == '\f' || c == '\r' || c == 0x1680 ||
                    (c >= 0x200b && c <= 0x200f) || c == 0x2028 || c == 0x2029 || c == 0x2581 ||
                    c == 0xfeff || c == REPLACEMENT_CHARACTER;
    out[0] = is_blank ? ' ' : c;
    return is_blank || !((c > 0 && c < ' ') || c == 0x7f || c == 0x8f || c == 0x9f);
}

static void add(normalizer *n, component *c, rewrite *step) {
    if (n->count == MAX_STEPS) {
        component_fail(c, ERR_TOO_LARGE, "there are more than %d steps", MAX_STEPS);
        rewrite_free(step);
        return;
    }
    n->steps[n->count++] = step;
    n->reaches_far |= rewrite_reaches_far(step);
}

static void read_bert(normalizer *n, component *c) {
    bool lowercase = component_flag(c, "lowercase", true);
    if (component_flag(c, "clean_text", true)) add(n, c, rewrite_chars(bert_clean));
    if (component_flag(c, "handle_chinese_chars", true)) add(n, c, rewrite_chars(space_ideographs));
    if (component_flag(c, "strip_accents", lowercase)) {
        add(n, c, rewrite_normal_form((normal_form){0}));
        add(n, c, rewrite_chars(drop_nonspacing_marks));
    }
    if (lowercase) add(n, c, rewrite_lowercase());
}

static rewrite *read_precompiled(component *c) {
    bytes table = component_text(c, "precompiled_charsmap", NULL);
    charsmap *map = c->failed ? NULL : charsmap_decode(table, c->err);
    c->failed = !map;
    return rewrite_charsmap(map);
}

static rewrite *read_rewrite(component *c) {
    if (component_is(c, "NFD") || component_is(c, "NFC") || component_is(c, "NFKD") ||
        component_is(c, "NFKC"))
        return rewrite_normal_form((normal_form){.compatible = strchr(c->type, 'K') != NULL,
                                                 .composed = strchr(c->type, 'C') != NULL});
    if (component_is(c, "Lowercase")) return rewrite_lowercase();
    if (component_is(c, "StripAccents")) return rewrite_chars(drop_marks);
    if (component_is(c, "Nmt")) return rewrite_chars(nmt_clean);
    if (component_is(c, "ByteLevel")) return rewrite_bytes();
    if (component_is(c, "Precompiled")) return read_precompiled(c);
    if (component_is(c, "Strip"))
        return rewrite_strip(component_flag(c, "strip_left", true),
                             component_flag(c, "strip_right", true));
    if (component_is(c, "Prepend"))
        return rewrite_prefix(component_text(c, "prepend", NULL), PREFIX_ALWAYS);
    if (component_is(c, "Replace"))
        return rewrite_replace(pattern_read(c), component_text(c, "content", NULL));
    component_refuse(c);
    return NULL;
}

static void read_one(component *c, void *n) {
    if (component_is(c, "BertNormalizer"))
        read_bert(n, c);
    else
        add(n, c, read_rewrite(c));
}

bool normalizer_read(normalizer *n, json_t *json, error *err) {
    n->lowercase = rewrite_lowercase();
    return component_read_each(json, "normalizer", "normalizers", read_one, n, err);
}

void normalizer_free(normalizer *n) {
    for (size_t i = 0; i < n->count; i++)
        rewrite_free(n->steps[i]);
    rewrite_free(n->lowercase);
}

passage normalizer_apply(const normalizer *n, workspace *w, passage text, bool lowercase_first) {
    if (lowercase_first) text = rewrite_apply(n->lowercase, w, text, &w->normalized[1]);
    for (size_t i = 0; i < n->count; i++)
        text = rewrite_apply(n->steps[i], w, text, &w->normalized[i % 2]);
    return text;
}
