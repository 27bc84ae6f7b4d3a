#include "server/tasks/text/entities.h"

#include "text/unicode.h"

typedef struct word {
    size_t start, end; /* in bytes */
    bytes type;
    bool opens, closes;
    float score;
} word;

typedef struct finder {
    bytes text;
    word run; /* its score is the sum of its words' */
    size_t words;
    size_t counted_bytes, counted_points;
    text_entity *found;
    size_t count;
} finder;

/* Besides B- and I-, the schemes BIOES and BILOU mark a last word, and one that is alone. */
static void read_label(const char *label, word *w) {
    bool has_mark = *label && strchr("BIESLU", *label) && label[1] == '-';
    w->type = bytes_of(has_mark ? label + 2 : label);
    w->opens = has_mark && strchr("BSU", *label);
    w->closes = has_mark && strchr("ESLU", *label);
}

/* A token of BPE or Unigram includes the space before it. */
static void trim(bytes text, word *w) {
    bytes whole = {text.data + w->start, w->end - MIN(w->start, w->end)};
    size_t first = white_space_end(whole, 0);
    w->end = w->start + MAX(white_space_start(whole, whole.size), first);
    w->start += first;
}

/* Entities come in order, so this hardly goes back, and a text is walked once. */
static size_t code_points_before(finder *f, size_t offset) {
    for (; f->counted_bytes > offset; f->counted_bytes--)
        f->counted_points -= !is_continuation(f->text.data[f->counted_bytes - 1]);
    for (; f->counted_bytes < offset; f->counted_bytes++)
        f->counted_points += !is_continuation(f->text.data[f->counted_bytes]);
    return f->counted_points;
}

static void end_run(finder *f) {
    word *run = &f->run;
    if (f->words == 0 || bytes_are(run->type, "O")) return;
    trim(f->text, run);
    if (run->start == run->end) return;
    text_entity *e = &f->found[f->count++];
    *e = (text_entity){.label = run->type,
                       .text = {f->text.data + run->start, run->end - run->start},
                       .start = code_points_before(f, run->start),
                       .score = run->score / (float)f->words};
    e->end = code_points_before(f, run->end);
}

static void add_word(finder *f, const word *w) {
    if (f->words == 0 || w->opens || f->run.closes || !bytes_equal(w->type, f->run.type)) {
        end_run(f);
        f->run = *w;
        f->words = 1;
        return;
    }
    f->run.end = w->end;
    f->run.closes = w->closes;
    f->run.score += w->score;
    f->words++;
}

static bool is_in_text(const tagged_text *t, const token *each) {
    return each->source == FROM_FIRST && (t->prefix_size == 0 || each->end > t->prefix_size);
}

static size_t offset_in_text(const tagged_text *t, size_t offset) {
    return offset - MIN(offset, t->prefix_size);
}

bool entities_find(const tagged_text *t, float *scratch, text_entity *room, entity_list *out,
                   error *err) {
    const token *tokens = t->encoding->tokens;
    finder f = {.text = t->text, .found = room};
    for (size_t first = 0, last; first < t->encoding->count; first = last + 1) {
        last = first;
        if (!is_in_text(t, &tokens[first])) continue;
        while (last + 1 < t->encoding->count && is_in_text(t, &tokens[last + 1]) &&
               tokens[last + 1].word == tokens[first].word)
            last++;
        word w = {.start = offset_in_text(t, tokens[first].start),
                  .end = offset_in_text(t, tokens[last].end)};
        size_t tag;
        if (!text_output_tag(t->output, first, scratch, &tag, &w.score, err)) return false;
        read_label(t->output->model->text.labels.items[tag], &w);
        add_word(&f, &w);
    }
    end_run(&f);
    *out = (entity_list){room, f.count};
    return true;
}
