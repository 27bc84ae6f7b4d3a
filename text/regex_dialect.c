#include "text/regex_dialect.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "text/unicode.h"

/* PCRE2's own \s also takes U+180E, and its \w lacks the marks. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"
#define WORD                                                                                       \
    "\\p{L}\\p{M}\\p{Nd}\\p{Nl}\\p{Pc}\\x{24b6}-\\x{24e9}\\x{1f130}-\\x{1f149}\\x{1f150}-"         \
    "\\x{1f169}\\x{1f170}-\\x{1f189}"
/* Outside a class, Oniguruma counts Latin-1's superscripts and fractions too. */
#define LONE_WORD WORD "\\x{b2}\\x{b3}\\x{b9}\\x{bc}-\\x{be}"
#define WORD_SET "[" LONE_WORD "]"

static const struct {
    char letter;
    const char *alone, *in_class; /* NULL where it is not supported */
} escapes[] = {
    {'s', "[" SPACE "]", SPACE},
    {'S', "[^" SPACE "]", "\\S\\x{180e}"},
    {'w', WORD_SET, WORD},
    {'W', "[^" LONE_WORD "]", NULL},
    {'b', "(?:(?<=" WORD_SET ")(?!" WORD_SET ")|(?<!" WORD_SET ")(?=" WORD_SET "))", "\\x08"},
    {'h', "[0-9a-fA-F]", "0-9a-fA-F"},
    {'v', "\\x0b", "\\x0b"},
};

/* The other escapes that mean the same to both. */
static const char shared_letters[] = "AzZdDafnrte0123456789";

typedef struct translation {
    bytes source, rest;
    buffer *out;
    size_t class_depth;
} translation;

static bool comes_next(const translation *t, const char *text) {
    return bytes_start_with(t->rest, bytes_of(text));
}

static bytes take(translation *t, size_t size) {
    bytes taken = {t->rest.data, MIN(size, t->rest.size)};
    t->rest = bytes_after(t->rest, taken.size);
    return taken;
}

static bool copy(translation *t, size_t size) {
    bytes taken = take(t, size);
    buffer_append(t->out, taken.data, taken.size);
    return true;
}

static bool respell(translation *t, size_t size, const char *spelling) {
    if (!spelling) return false;
    take(t, size);
    buffer_puts(t->out, spelling);
    return true;
}

/* How many of the bytes from `start` on are in `set`. */
static size_t span(const translation *t, size_t start, const char *set) {
    size_t end = start;
    while (end < t->rest.size && t->rest.data[end] && strchr(set, t->rest.data[end]))
        end++;
    return end - start;
}

/* From 10.40 on, a script's bare name also takes the punctuation that it shares with others. The
 * library may be newer than the header that this was built with. */
static bool scripts_need_prefix(void) {
    char version[32];
    pcre2_config(PCRE2_CONFIG_VERSION, version);
    return strverscmp(version, "10.40") >= 0;
}

/* \p{...}, \P{...} or \x{...} */
static bool translate_braces(translation *t) {
    const char *end = memchr(t->rest.data, '}', t->rest.size);
    if (!end) return false;
    size_t size = (size_t)(end + 1 - t->rest.data), opening = comes_next(t, "\\p{^") ? 4 : 3;
    bool is_script = t->rest.data[1] != 'x' && size - opening - 1 > 2;
    copy(t, opening);
    if (is_script && scripts_need_prefix()) buffer_puts(t->out, "sc:");
    return copy(t, size - opening);
}

static bool translate_escape(translation *t) {
    if (t->rest.size < 2) return false;
    char letter = t->rest.data[1];
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if (escapes[i].letter == letter)
            return respell(t, 2, t->class_depth ? escapes[i].in_class : escapes[i].alone);
    if (comes_next(t, "\\p{") || comes_next(t, "\\P{") || comes_next(t, "\\x{"))
        return translate_braces(t);
    size_t digits = span(t, 2, "0123456789abcdefABCDEF");
    if (letter == 'u' && digits >= 4) {
        buffer_printf(t->out, "\\x{%.4s}", take(t, 6).data + 2);
        return true;
    }
    /* Above 7F, Oniguruma means a byte and PCRE2 a character. */
    if (letter == 'x') return digits >= 2 && t->rest.data[2] < '8' && copy(t, 4);
    if (isalnum((uint8_t)letter) && !strchr(shared_letters, letter)) return false;
    return copy(t, 1 + char_size(letter));
}

/* A class inside a class adds its members, so it only loses its brackets. */
static bool translate_in_class(translation *t) {
    if (comes_next(t, "&&") || comes_next(t, "[^") || comes_next(t, "[:") || comes_next(t, "[-"))
        return false;
    if (comes_next(t, "[")) {
        t->class_depth++;
        return respell(t, 1, "");
    }
    if (comes_next(t, "]") && --t->class_depth > 0)
        return !comes_next(t, "]-") && respell(t, 1, "");
    return copy(t, char_size(*t->rest.data));
}

static bool open_class(translation *t) {
    t->class_depth = 1;
    copy(t, comes_next(t, "[^") ? 2 : 1);
    return !comes_next(t, "]") || respell(t, 1, "\\]");
}

/* The size of a count such as {1,3}, if one comes next. */
static size_t count_size(const translation *t) {
    size_t inside = comes_next(t, "{") ? span(t, 1, "0123456789,") : 0;
    return inside > 0 && span(t, 1 + inside, "}") > 0 ? inside + 2 : 0;
}

/* To Oniguruma, {,3} is a count, {1,3}+ is a repeat of a repeat, and {3}? is three or none. */
static bool translate_count(translation *t) {
    size_t size = count_size(t);
    /* From 10.43 on, PCRE2 would take { 1, 3 } for a count. */
    if (size == 0) return respell(t, 1, "\\{");
    bool is_exact = !memchr(t->rest.data, ',', size);
    return !comes_next(t, "{,") && span(t, size, is_exact ? "+?" : "+") == 0 && copy(t, size);
}

/* Of the flags, only i is the same in both. And to Oniguruma, a(?i)b|c is a(?i:b|c). */
static bool is_shared_group(const translation *t) {
    size_t after_flags = 2 + span(t, 2, "i-");
    return span(t, after_flags, t->rest.data == t->source.data ? ":=!<>)" : ":=!<>") > 0;
}

static bool translate_one(translation *t) {
    if (comes_next(t, "\\")) return translate_escape(t);
    if (t->class_depth > 0) return translate_in_class(t);
    if (comes_next(t, "[")) return open_class(t);
    if (comes_next(t, "{")) return translate_count(t);
    return (!comes_next(t, "(?") || is_shared_group(t)) && copy(t, char_size(*t->rest.data));
}

bool regex_translate(bytes source, buffer *out, repeat_visitor *visit, void *context, error *err) {
    translation t = {source, source, out, 0};
    for (size_t item = out->size; t.rest.size > 0;) {
        if (t.class_depth == 0) {
            bool repeats = comes_next(&t, "*") || comes_next(&t, "+") || count_size(&t) > 0;
            if (repeats) visit(context, bytes_after(buffer_view(out), item));
            item = out->size;
        }
        if (!translate_one(&t))
            return error_set(err, ERR_UNSUPPORTED,
                             "its regular expression is not supported from '%.*s' on",
                             BYTES_ARG(t.rest));
    }
    return true;
}
