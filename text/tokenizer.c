#include "text/tokenizer.h"

#include <stdlib.h>

#include "base/file.h"
#include "text/post_processor.h"
#include "text/text_cutter.h"

/* Memory for encoding. The start of a text gets more, since one character can normalize to
 * eighteen. */
#define MEMORY_AT_LEAST (64 * KIB)
#define MEMORY_PER_BYTE 96
#define MEMORY_PER_EARLY_BYTE 416
#define EARLY_BYTES (32 * KIB)
/* With a limit, only an endless word makes more than the start of a text matter. */
#define MEMORY_WITH_LIMIT (128 * MIB)

struct tokenizer {
    text_cutter cutter;
    post_processor finish;
    uint32_t pad_id;
};

static uint32_t find_pad_id(const tokenizer *t, json_t *padding) {
    static const char *const usual_names[] = {"[PAD]", "<pad>", "<|pad|>", "<|padding|>"};
    json_t *given = json_object_get(padding, "pad_id");
    if (json_is_integer(given) && (uint64_t)json_integer_value(given) < tokenizer_id_count(t))
        return (uint32_t)json_integer_value(given);
    uint32_t id;
    for (size_t i = 0; i < COUNT_OF(usual_names); i++)
        if (tokenizer_find(t, bytes_of(usual_names[i]), &id)) return id;
    return NO_TOKEN;
}

static bool read_components(tokenizer *t, tokenizer_file *file, error *err) {
    static const char *const versions[] = {"1.0", NULL};
    component root = component_open(file->root, "the top level", err);
    component_choice(&root, "version", versions, 0);
    if (root.failed || !text_cutter_read(&t->cutter, &root, file) ||
        !post_processor_read(&t->finish, component_take(&root, "post_processor"), err))
        return false;
    t->pad_id = find_pad_id(t, component_take(&root, "padding"));
    component_take(&root, "truncation");
    component_take(&root, "decoder");
    return component_close(&root);
}

tokenizer *tokenizer_parse(buffer *json, error *err) {
    if (json->size > TOKENIZER_MAX_FILE) {
        error_format(err, ERR_TOO_LARGE, "it is larger than %zu MiB", TOKENIZER_MAX_FILE / MIB);
        return NULL;
    }
    tokenizer *t = xcalloc(1, sizeof *t);
    tokenizer_file file;
    bool ok =
        tokenizer_file_read(json, &file, &t->cutter.words, err) && read_components(t, &file, err);
    tokenizer_file_free(&file);
    if (ok) return t;
    tokenizer_free(t);
    return NULL;
}

tokenizer *tokenizer_load(const char *path, error *err) {
    buffer json = {0};
    tokenizer *t = NULL;
    if (file_read(path, TOKENIZER_MAX_FILE + 1, &json, err) && !(t = tokenizer_parse(&json, err)))
        error_prepend(err, "%s", path_name(path));
    buffer_free(&json);
    return t;
}

void tokenizer_free(tokenizer *t) {
    if (t) text_cutter_free(&t->cutter);
    free(t);
}

size_t tokenizer_id_count(const tokenizer *t) {
    return MAX(vocabulary_id_count(&t->cutter.words), vocabulary_id_count(&t->cutter.added.words));
}

bytes tokenizer_token_text(const tokenizer *t, uint32_t id) {
    bytes added = vocabulary_text(&t->cutter.added.words, id);
    return added.size > 0 ? added : vocabulary_text(&t->cutter.words, id);
}

bool tokenizer_find(const tokenizer *t, bytes token_text, uint32_t *id) {
    uint32_t found = vocabulary_id(&t->cutter.added.words, token_text);
    if (found == NO_TOKEN) found = vocabulary_id(&t->cutter.words, token_text);
    if (found != NO_TOKEN) *id = found;
    return found != NO_TOKEN;
}

bool tokenizer_is_special(const tokenizer *t, uint32_t id) {
    return added_tokens_are_special(&t->cutter.added, id);
}

bool tokenizer_pad_id(const tokenizer *t, uint32_t *id) {
    if (t->pad_id != NO_TOKEN) *id = t->pad_id;
    return t->pad_id != NO_TOKEN;
}

size_t tokenizer_template_size(const tokenizer *t, bool pair) {
    return pair ? t->finish.pair.count - 2 : t->finish.single.count - 1;
}

size_t tokenizer_memory(const tokenize_order *order) {
    size_t size = MIN(order->first.size, TOKENIZER_MAX_TEXT) +
                  (order->pair ? MIN(order->second.size, TOKENIZER_MAX_TEXT) : 0);
    size_t memory =
        MEMORY_AT_LEAST + MEMORY_PER_BYTE * size + MEMORY_PER_EARLY_BYTE * MIN(size, EARLY_BYTES);
    return order->limit ? MIN(memory, MEMORY_WITH_LIMIT) : memory;
}

/* One of the two texts, and how many pieces it has in the workspace. */
typedef struct side {
    bytes text;
    size_t found, kept;
} side;

static void copy_pieces(workspace *w, const buffer *from, size_t first, size_t count, buffer *to) {
    to->size = 0;
    void *room = workspace_extend(w, to, count * sizeof(piece));
    if (room && count > 0) memcpy(room, from->data + first * sizeof(piece), count * sizeof(piece));
}

/* As text_cutter_cut(), for a workspace that has no pieces yet. */
static size_t cut_with_cache(const tokenizer *t, workspace *w, const cut_order *cut,
                             piece_cache *cache) {
    if (cache->wanted < cut->wanted) {
        size_t found = text_cutter_cut(&t->cutter, w, cut);
        copy_pieces(w, &w->pieces, 0, found, &cache->pieces);
        cache->wanted = w->failed ? 0 : found < cut->wanted ? SIZE_MAX : cut->wanted;
        return found;
    }
    size_t all = cache->pieces.size / sizeof(piece), count = MIN(all, cut->wanted);
    copy_pieces(w, &cache->pieces, cut->from_end ? all - count : 0, count, &w->pieces);
    return workspace_piece_count(w);
}

/* Finds one piece more than there is room for, which shows that a text is too long. */
static void cut_sides(const tokenizer *t, workspace *w, const tokenize_order *order, size_t room,
                      side sides[2]) {
    cut_order cut = {.wanted = room < TOKENIZER_MAX_TEXT * MEMORY_PER_BYTE ? room + 1 : SIZE_MAX,
                     .from_end = order->cut_left,
                     .lowercase = order->lowercase};
    for (;; cut.wanted *= 4) {
        w->pieces.size = 0;
        for (size_t i = 0; i <= order->pair; i++) {
            cut.text = sides[i].text;
            sides[i].found = i == 0 && order->cache ? cut_with_cache(t, w, &cut, order->cache)
                                                    : text_cutter_cut(&t->cutter, w, &cut);
        }
        /* An odd place goes to the longer text, so the shorter must be read to its end. */
        if (w->failed || room % 2 == 0 || MIN(sides[0].found, sides[1].found) < cut.wanted) return;
    }
}

static void share_room(side sides[2], size_t room) {
    side *longer = &sides[sides[1].found >= sides[0].found], *shorter = &sides[longer == sides];
    shorter->kept = MIN(shorter->found, room / 2);
    longer->kept = MIN(longer->found, room - shorter->kept);
}

static bool is_blank(const char *text) {
    return char_at(text) == BYTE_LEVEL_SPACE || is_white_space(char_at(text));
}

/* Takes a character off the token's range for each blank at either end of its spelling. */
static void trim_offsets(const tokenizer *t, bytes spelling, bytes text, bool is_first,
                         token *out) {
    size_t leading = 0, trailing = 0;
    for (size_t at = 0; at < spelling.size && is_blank(spelling.data + at); leading++)
        at += char_size(spelling.data[at]);
    for (size_t at = spelling.size; at > 0; trailing++)
        if (!is_blank(spelling.data + (at = char_before(spelling.data, at)))) break;

    if (leading == 1 && t->finish.keeps_first_space && (is_first || out->start == 0)) leading = 0;
    for (; leading > 0 && out->start < out->end; leading--)
        out->start += (uint32_t)char_size(text.data[out->start]);
    for (; trailing > 0 && out->start < out->end; trailing--)
        out->end = (uint32_t)char_before(text.data, out->end);
}

static token token_of(const tokenizer *t, const piece *p, bytes text, bool is_first) {
    token out = {.id = p->id, .start = MIN(p->first, p->last), .word = p->word};
    out.end = p->last + (uint32_t)char_size(text.data[p->last]);
    if (t->finish.trims_offsets) {
        bytes spelling = p->added ? (bytes){text.data + out.start, out.end - out.start}
                                  : vocabulary_text(&t->cutter.words, p->id);
        trim_offsets(t, spelling, text, is_first, &out);
    }
    return out;
}

static void apply_template(const tokenizer *t, const workspace *w, const tokenize_order *order,
                           const side sides[2], token *out) {
    const token_template *form = order->pair ? &t->finish.pair : &t->finish.single;
    for (const template_slot *slot = form->slots; slot < form->slots + form->count; slot++) {
        if (slot->id >= 0) {
            token mark = {
                .id = (uint32_t)slot->id, .type_id = slot->type_id, .source = FROM_TEMPLATE};
            if (!order->no_template) *out++ = mark;
            continue;
        }
        token_source source = slot->id == SLOT_FIRST ? FROM_FIRST : FROM_SECOND;
        const side *s = &sides[source];
        size_t first = (source == FROM_SECOND ? sides[0].found : 0) +
                       (order->cut_left ? s->found - s->kept : 0);
        for (size_t i = 0; i < s->kept; i++, out++) {
            *out = token_of(t, &workspace_pieces(w)[first + i], s->text, i == 0);
            out->type_id = slot->type_id;
            out->source = (uint8_t)source;
        }
    }
}

bool tokenizer_encode(const tokenizer *t, const tokenize_order *order, encoding *out, error *err) {
    side sides[2] = {{.text = order->first}, {.text = order->pair ? order->second : bytes_of("")}};
    size_t marks = order->no_template ? 0 : tokenizer_template_size(t, order->pair);
    if (MAX(sides[0].text.size, sides[1].text.size) > TOKENIZER_MAX_TEXT)
        return error_set(err, ERR_TOO_LARGE, "the text is longer than %zu MiB",
                         TOKENIZER_MAX_TEXT / MIB);
    if (order->limit && order->limit < marks)
        return error_set(err, ERR_INVALID,
                         "the limit is %zu token%s, but the tokenizer adds %zu of its own",
                         order->limit, plural(order->limit), marks);

    size_t room = order->limit ? order->limit - marks : SIZE_MAX;
    workspace w = {.allowance = tokenizer_memory(order), .err = err};
    cut_sides(t, &w, order, room, sides);
    share_room(sides, room);
    size_t kept = sides[0].kept + sides[1].kept;
    bool ok = workspace_charge(&w, (marks + kept) * sizeof(token));
    if (ok) {
        *out = (encoding){.tokens = xrealloc(NULL, marks + kept, sizeof(token)),
                          .count = marks + kept,
                          .truncated = kept < sides[0].found + sides[1].found};
        apply_template(t, &w, order, sides, out->tokens);
    }
    workspace_free(&w);
    return ok;
}

void encoding_free(encoding *e) {
    free(e->tokens);
    *e = (encoding){0};
}
