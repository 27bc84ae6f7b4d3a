#include "text/text_cutter.h"

/* A first guess at how much text the wanted pieces take. */
enum { BYTES_PER_PIECE = 8, WINDOW_GROWTH = 4 };

/* Old files do not say. */
static const char *model_type(const component *c, const tokenizer_file *file) {
    if (*c->type) return c->type;
    if (file->merges.at) return "BPE";
    if (file->scores.size > 0) return "Unigram";
    return json_object_get(c->json, "max_input_chars_per_word") ? "WordPiece" : "WordLevel";
}

static bool read_model(text_cutter *t, json_t *json, tokenizer_file *file, error *err) {
    static const subword_kind *const kinds[] = {&subword_wordpiece, &subword_bpe, &subword_unigram,
                                                &subword_wordlevel};
    component c = component_open(json, "model", err);
    c.type = model_type(&c, file);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (component_is(&c, kinds[i]->name))
            t->model = (subword_model){kinds[i], kinds[i]->read(&c, &t->words, file)};
    if (!t->model.kind) component_refuse(&c);
    return component_close(&c);
}

bool text_cutter_read(text_cutter *t, component *root, tokenizer_file *file) {
    error *err = root->err;
    return read_model(t, component_take(root, "model"), file, err) &&
           normalizer_read(&t->normalizer, component_take(root, "normalizer"), err) &&
           pre_tokenizer_read(&t->pre_tokenizer, component_take(root, "pre_tokenizer"), err) &&
           added_tokens_read(&t->added, component_take(root, "added_tokens"), &t->words,
                             &t->normalizer, err);
}

void text_cutter_free(text_cutter *t) {
    if (t->model.kind) t->model.kind->free(t->model.state);
    pre_tokenizer_free(&t->pre_tokenizer);
    normalizer_free(&t->normalizer);
    added_tokens_free(&t->added);
    vocabulary_free(&t->words);
}

typedef struct cutting {
    const text_cutter *cutter;
    workspace *w;
    const cut_order *order;
} cutting;

typedef bool stage(const cutting *c, passage text);

/* Emits the added tokens, and gives `rest` what lies between them. */
static bool cut_at_added(const cutting *c, const added_finder *among, passage text, stage *rest) {
    size_t done = 0;
    for (added_match m = {0}; added_tokens_next(&c->cutter->added, among, passage_text(text), &m);
         done = m.end) {
        if (m.start > done && !rest(c, passage_slice(text, done, m.start))) return false;
        workspace_emit(c->w, m.id, passage_slice(text, m.start, m.end), true);
        c->w->word_count++;
        if (!workspace_wants_more(c->w)) return false;
    }
    return done == text.size || rest(c, passage_slice(text, done, text.size));
}

static bool cut_words(const cutting *c, passage text) {
    return pre_tokenizer_feed(&c->cutter->pre_tokenizer, &c->cutter->model, c->w, text);
}

static bool normalize_and_cut(const cutting *c, passage text) {
    text = normalizer_apply(&c->cutter->normalizer, c->w, text, c->order->lowercase);
    return !c->w->failed && cut_at_added(c, &c->cutter->added.normalized, text, cut_words);
}

/* Cuts a part of the text as if it were all. */
static void cut_window(const cutting *c, size_t start, size_t end) {
    workspace *w = c->w;
    bytes text = {c->order->text.data + start, end - start};
    w->origins.size = w->word_count = w->text_start = 0;
    uint32_t *origins = workspace_extend(w, &w->origins, text.size * sizeof *origins);
    if (!origins) return;
    for (size_t at = 0, size; at < text.size; at += size) {
        size = is_ascii(text.data[at]) ? 1 : utf8_next(bytes_after(text, at));
        if (size == 0) {
            workspace_fail(w, ERR_INVALID, "the text is not UTF-8");
            return;
        }
        for (size_t i = 0; i < size; i++)
            origins[at + i] = (uint32_t)(start + at);
    }
    cut_at_added(c, &c->cutter->added.raw, (passage){text.data, origins, text.size},
                 normalize_and_cut);
}

/* Whether a letter ends at `at`, and a blank or punctuation begins. The text is not yet known to be
 * UTF-8. */
static bool is_word_end(bytes text, size_t at) {
    uint32_t after, before;
    if (!utf8_read(bytes_after(text, at), &after) ||
        !(is_white_space(after) || is_punctuation(after)))
        return false;
    return utf8_read(bytes_after(text, char_before(text.data, at)), &before) && is_letter(before);
}

/* Where a window must end, so that the pieces on this side of `bound` are those of the whole text.
 * No component looks past the ends of two more words and the length of a token. `step` is 1, or -1
 * to go back. */
static size_t window_edge(const text_cutter *t, bytes text, size_t bound, ptrdiff_t step) {
    size_t at = bound, margin = MAX(t->words.longest, t->added.words.longest);
    for (size_t word_ends = 0; at > 0 && at < text.size; at += (size_t)step) {
        if (word_ends < 2)
            word_ends += is_word_end(text, at);
        else if (margin > 0)
            margin--;
        else if (!is_continuation(text.data[at]))
            break;
    }
    return at;
}

/* Each reads about `reach` bytes, and says whether that settled the pieces after those `before`. */
static bool cut_start(const cutting *c, size_t before, size_t reach) {
    bytes text = c->order->text;
    size_t end = window_edge(c->cutter, text, reach, 1);
    c->w->enough = before + MIN(c->order->wanted, SIZE_MAX - before);
    cut_window(c, 0, end);
    size_t count = workspace_piece_count(c->w);
    return end == text.size ||
           (count >= c->w->enough && workspace_pieces(c->w)[count - 1].last < reach);
}

static bool cut_end(const cutting *c, size_t before, size_t reach) {
    bytes text = c->order->text;
    size_t bound = text.size - reach, start = window_edge(c->cutter, text, bound, -1);
    c->w->enough = SIZE_MAX;
    cut_window(c, start, text.size);
    const piece *pieces = workspace_pieces(c->w);
    size_t count = workspace_piece_count(c->w);
    if (start == 0 || count - before <= c->order->wanted) return start == 0;
    size_t first = count - c->order->wanted;
    while (first > before && pieces[first - 1].word == pieces[first].word)
        first--;
    return pieces[first].first >= bound;
}

size_t text_cutter_cut(const text_cutter *t, workspace *w, const cut_order *order) {
    cutting c = {t, w, order};
    size_t before = workspace_piece_count(w), size = order->text.size;
    bool needs_all = t->normalizer.reaches_far || t->pre_tokenizer.reaches_far;
    size_t reach = needs_all ? size : MIN(order->wanted, size) * BYTES_PER_PIECE;
    while (!(order->from_end ? cut_end : cut_start)(&c, before, MIN(reach, size)) && !w->failed) {
        w->pieces.size = before * sizeof(piece);
        reach *= WINDOW_GROWTH;
    }

    size_t count = workspace_piece_count(w) - before, kept = MIN(count, order->wanted);
    if (order->from_end && kept < count) {
        piece *pieces = workspace_pieces(w) + before;
        memmove(pieces, pieces + count - kept, kept * sizeof *pieces);
    }
    w->pieces.size = (before + kept) * sizeof(piece);
    return kept;
}
