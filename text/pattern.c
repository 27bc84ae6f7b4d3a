#include "text/pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "text/regex_dialect.h"

enum { MAX_PATTERN_SIZE = 16 * 1024, MATCH_HEAP_KIB = 32 };

struct pattern {
    char_class *holds;
    bool holds_ascii[128];
    buffer text;
    pcre2_code *regex;
    pcre2_match_context *limits;
    bool reaches_far;
};

pattern *pattern_of_class(char_class *holds) {
    pattern *p = xcalloc(1, sizeof *p);
    p->holds = holds;
    for (uint32_t c = 0; c < COUNT_OF(p->holds_ascii); c++)
        p->holds_ascii[c] = holds(c);
    return p;
}

pattern *pattern_of_text(bytes text) {
    pattern *p = xcalloc(1, sizeof *p);
    buffer_append(&p->text, text.data, text.size);
    return p;
}

static pcre2_code *compile(bytes source, int *fault) {
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (context) pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    pcre2_code *regex =
        pcre2_compile((PCRE2_SPTR)source.data, source.size, PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE,
                      fault, &(PCRE2_SIZE){0}, context);
    pcre2_compile_context_free(context);
    return regex;
}

static bool is_found_in(const pcre2_code *regex, const char *text) {
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    int result = pcre2_match(regex, (PCRE2_SPTR)text, strlen(text), 0, 0, data, NULL);
    pcre2_match_data_free(data);
    return result != PCRE2_ERROR_NOMATCH;
}

/* Of a repeated group only the closing bracket is shown, so it is assumed to reach far. */
static void judge_repeat(void *context, bytes item) {
    pattern *p = context;
    pcre2_code *regex = compile(item, &(int){0});
    p->reaches_far |= bytes_are(item, ")") || (regex && is_found_in(regex, "axzAXZéЖж字あ") &&
                                               is_found_in(regex, " \n.,;:!?'\"()-/。，"));
    pcre2_code_free(regex);
}

pattern *pattern_of_regex(bytes source, error *err) {
    pattern *p = xcalloc(1, sizeof *p);
    buffer translated = {0};
    int fault = 0;
    if (regex_translate(source, &translated, judge_repeat, p, err) &&
        !(p->regex = compile(buffer_view(&translated), &fault))) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(fault, reason, sizeof reason);
        error_format(err, ERR_UNSUPPORTED, "the regular expression '%.*s' is not supported: %s",
                     BYTES_ARG(source), reason);
    }
    buffer_free(&translated);
    if (!p->regex) {
        pattern_free(p);
        return NULL;
    }
    /* Where code may not be made, PCRE2 interprets, and only then uses the heap. */
    pcre2_jit_compile(p->regex, PCRE2_JIT_COMPLETE);
    p->limits = pcre2_match_context_create(NULL);
    if (p->limits) pcre2_set_heap_limit(p->limits, MATCH_HEAP_KIB);
    return p;
}

pattern *pattern_read(component *c) {
    json_t *given = component_take(c, "pattern"), *regex = json_object_get(given, "Regex");
    json_t *text = regex ? regex : json_object_get(given, "String");
    bytes source = {json_string_value(text), json_string_length(text)};
    if (!source.data || json_object_size(given) != 1)
        component_fail(c, ERR_INVALID, "'pattern' must hold a String or a Regex");
    if (source.size > MAX_PATTERN_SIZE)
        component_fail(c, ERR_TOO_LARGE, "'pattern' is longer than %d bytes", MAX_PATTERN_SIZE);
    if (!source.data || c->failed) return NULL;

    pattern *p = regex || !source.size ? pattern_of_regex(source, c->err) : pattern_of_text(source);
    c->failed = !p;
    return p;
}

void pattern_free(pattern *p) {
    if (!p) return;
    buffer_free(&p->text);
    pcre2_code_free(p->regex);
    pcre2_match_context_free(p->limits);
    free(p);
}

bool pattern_reaches_far(const pattern *p) {
    return p && p->reaches_far;
}

static bool next_of_class(const pattern *p, bytes text, match *m) {
    for (size_t at = m->end; at < text.size; at += char_size(text.data[at])) {
        uint32_t c = char_at(text.data + at);
        if (c < COUNT_OF(p->holds_ascii) ? !p->holds_ascii[c] : !p->holds(c)) continue;
        *m = (match){at, at + char_size(text.data[at]), true};
        return true;
    }
    return false;
}

static bool next_of_text(const pattern *p, bytes text, match *m) {
    const char *found = memmem(text.data + m->end, text.size - m->end, p->text.data, p->text.size);
    if (!found) return false;
    size_t at = (size_t)(found - text.data);
    *m = (match){at, at + p->text.size, true};
    return true;
}

static bool next_of_regex(const pattern *p, workspace *w, bytes text, match *m) {
    if (!w->match && workspace_charge(w, MATCH_HEAP_KIB * KIB))
        w->match = pcre2_match_data_create(1, NULL);
    for (size_t at = m->end; !w->failed; at += char_size(text.data[at])) {
        /* Checking the UTF-8 again for each match would take quadratic time. */
        int result = pcre2_match(p->regex, (PCRE2_SPTR)text.data, text.size, at, PCRE2_NO_UTF_CHECK,
                                 w->match, p->limits);
        if (result == PCRE2_ERROR_NOMATCH) break;
        if (result < 0)
            return workspace_fail(w, ERR_TOO_LARGE,
                                  "the text is too much for the tokenizer's regular expression");
        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(w->match);
        /* An empty match does not count where the last one ended. */
        if (!m->any || found[1] > m->end) {
            *m = (match){found[0], found[1], true};
            return true;
        }
        if (at == text.size) break;
    }
    return false;
}

bool pattern_next(const pattern *p, workspace *w, bytes text, match *m) {
    if (p->regex) return next_of_regex(p, w, text, m);
    return p->holds ? next_of_class(p, text, m) : next_of_text(p, text, m);
}
