#include "text/pre_tokenizer.h"

static const char gpt2_words[] =
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

static void free_step(word_step *step) {
    rewrite_free(step->rewrite);
    pattern_free(step->delimiter);
}

static void add(pre_tokenizer *p, component *c, word_step step) {
    if (p->count == MAX_STEPS) {
        component_fail(c, ERR_TOO_LARGE, "there are more than %d steps", MAX_STEPS);
        free_step(&step);
        return;
    }
    p->steps[p->count++] = step;
    p->reaches_far |= pattern_reaches_far(step.delimiter);
}

static void add_rewrite(pre_tokenizer *p, component *c, rewrite *r) {
    add(p, c, (word_step){.rewrite = r});
}

static void add_split(pre_tokenizer *p, component *c, pattern *at, split_behavior behavior) {
    add(p, c, (word_step){.delimiter = at, .behavior = behavior});
}

static split_behavior read_behavior(component *c) {
    static const char *const names[] = {"Removed",        "Isolated",   "MergedWithPrevious",
                                        "MergedWithNext", "Contiguous", NULL};
    return (split_behavior)component_choice(c, "behavior", names, SPLIT_ISOLATED);
}

static bytes read_char(component *c, const char *key) {
    bytes text = component_text(c, key, NULL);
    if (text.size > 0 && utf8_next(text) == text.size) return text;
    component_fail(c, ERR_INVALID, "'%s' must be one character", key);
    return bytes_of("?");
}

static void read_byte_level(pre_tokenizer *p, component *c) {
    component_take(c, "trim_offsets"); /* only a post-processor obeys it */
    if (component_flag(c, "add_prefix_space", true))
        add_rewrite(p, c, rewrite_prefix(bytes_of(" "), PREFIX_IF_MISSING));
    if (component_flag(c, "use_regex", true) && !c->failed) {
        pattern *words = pattern_of_regex(bytes_of(gpt2_words), c->err);
        c->failed = !words;
        add_split(p, c, words, SPLIT_ISOLATED);
    }
    add_rewrite(p, c, rewrite_bytes());
}

static void read_metaspace(pre_tokenizer *p, component *c) {
    enum { ALWAYS, FIRST, NEVER };
    static const char *const schemes[] = {"always", "first", "never", NULL};
    bytes mark = read_char(c, "replacement");
    component_take(c, "str_rep"); /* a copy of it, in old files */
    size_t scheme = component_choice(c, "prepend_scheme", schemes, ALWAYS);
    if (!component_flag(c, "add_prefix_space", true)) scheme = NEVER;

    add_rewrite(p, c, rewrite_replace(pattern_of_text(bytes_of(" ")), mark));
    prefix_rule rule = scheme == FIRST ? PREFIX_IF_MISSING_AT_START : PREFIX_IF_MISSING;
    if (scheme != NEVER) add_rewrite(p, c, rewrite_prefix(mark, rule));
    if (component_flag(c, "split", true))
        add_split(p, c, pattern_of_text(mark), SPLIT_MERGED_WITH_NEXT);
}

static void read_one(component *c, void *p) {
    if (component_is(c, "WhitespaceSplit")) {
        add_split(p, c, pattern_of_class(is_white_space), SPLIT_REMOVED);
    } else if (component_is(c, "Whitespace")) {
        add_split(p, c, pattern_of_class(is_white_space), SPLIT_REMOVED);
        add_split(p, c, pattern_of_class(is_word_char), SPLIT_CONTIGUOUS);
    } else if (component_is(c, "BertPreTokenizer")) {
        add_split(p, c, pattern_of_class(is_white_space), SPLIT_REMOVED);
        add_split(p, c, pattern_of_class(is_punctuation), SPLIT_ISOLATED);
    } else if (component_is(c, "Punctuation")) {
        add_split(p, c, pattern_of_class(is_punctuation), read_behavior(c));
    } else if (component_is(c, "Digits")) {
        bool singly = component_flag(c, "individual_digits", false);
        add_split(p, c, pattern_of_class(is_numeric), singly ? SPLIT_ISOLATED : SPLIT_CONTIGUOUS);
    } else if (component_is(c, "CharDelimiterSplit")) {
        add_split(p, c, pattern_of_text(read_char(c, "delimiter")), SPLIT_REMOVED);
    } else if (component_is(c, "Split")) {
        add(p, c,
            (word_step){.delimiter = pattern_read(c),
                        .behavior = read_behavior(c),
                        .inverted = component_flag(c, "invert", false)});
    } else if (component_is(c, "ByteLevel")) {
        read_byte_level(p, c);
    } else if (component_is(c, "Metaspace")) {
        read_metaspace(p, c);
    } else {
        component_refuse(c);
    }
}

bool pre_tokenizer_read(pre_tokenizer *p, json_t *json, error *err) {
    return component_read_each(json, "pre_tokenizer", "pretokenizers", read_one, p, err);
}

void pre_tokenizer_free(pre_tokenizer *p) {
    for (size_t i = 0; i < p->count; i++)
        free_step(&p->steps[i]);
}

typedef struct feeding {
    const pre_tokenizer *steps;
    const subword_model *model;
    workspace *w;
} feeding;

static bool feed(const feeding *f, size_t step, passage text);

/* Matches and the stretches between them are gathered into words. */
typedef struct splitting {
    const feeding *feeding;
    size_t step;
    passage text;
    size_t start, end; /* of the word so far */
    bool ends_in_match;
} splitting;

static bool continues_word(split_behavior behavior, bool after_match, bool is_match) {
    switch (behavior) {
        case SPLIT_MERGED_WITH_PREVIOUS: return is_match && !after_match;
        case SPLIT_MERGED_WITH_NEXT: return !is_match && after_match;
        case SPLIT_CONTIGUOUS: return is_match == after_match;
        default: return false;
    }
}

static bool end_word(splitting *s) {
    passage word = passage_slice(s->text, s->start, s->end);
    s->start = s->end;
    return feed(s->feeding, s->step + 1, word);
}

static bool take_stretch(splitting *s, size_t end, bool is_match) {
    const word_step *step = &s->feeding->steps->steps[s->step];
    is_match ^= step->inverted;
    if (!continues_word(step->behavior, s->ends_in_match, is_match) && !end_word(s)) return false;
    s->end = end;
    s->ends_in_match = is_match;
    if (is_match && step->behavior == SPLIT_REMOVED) s->start = end;
    return true;
}

static bool split(const feeding *f, size_t step, passage text) {
    splitting s = {.feeding = f, .step = step, .text = text};
    const pattern *delimiter = f->steps->steps[step].delimiter;
    for (match m = {0}; pattern_next(delimiter, f->w, passage_text(text), &m);)
        if ((m.start > s.end && !take_stretch(&s, m.start, false)) ||
            !take_stretch(&s, m.end, true))
            return false;
    return (s.end == text.size || take_stretch(&s, text.size, false)) && end_word(&s);
}

static bool feed(const feeding *f, size_t step, passage text) {
    if (text.size == 0) return !f->w->failed;
    if (step == f->steps->count) {
        f->model->kind->cut(f->model->state, f->w, text);
        f->w->word_count++;
        return workspace_wants_more(f->w);
    }
    const rewrite *r = f->steps->steps[step].rewrite;
    if (!r) return split(f, step, text);
    return feed(f, step + 1, rewrite_apply(r, f->w, text, &f->w->split[step]));
}

bool pre_tokenizer_feed(const pre_tokenizer *p, const subword_model *model, workspace *w,
                        passage text) {
    return feed(&(feeding){p, model, w}, 0, text);
}
