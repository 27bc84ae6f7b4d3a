#include "server/tasks/text/text_encode.h"

#include <inttypes.h>

/* For request_do(), whose unit is a byte of JSON to parse. */
enum { COST_OF_A_BYTE = 32, COST_OF_A_TEXT = 1024 };
#define COST_OF_A_STEP (8 * MIB)

size_t text_encode_plan_step(const text_order *order, bytes prefix, size_t *end) {
    size_t cost = 0;
    while (*end < order->count && cost < COST_OF_A_STEP) {
        const text_item *item = &order->items[(*end)++];
        cost +=
            COST_OF_A_TEXT + COST_OF_A_BYTE * (prefix.size + item->first.size + item->second.size);
    }
    return cost;
}

static size_t cache_size(const tokenize_order *order) {
    return order->cache ? order->cache->pieces.capacity : 0;
}

static bool encode_charged(request *r, tokenize_order order, bytes prefix, encoding *out,
                           error *err) {
    const tokenizer *t = r->model->info.text.tokenizer;
    bytes text = order.first;
    size_t size = MAX(text.size, order.second.size);
    if (size > LONGEST_TEXT)
        return error_set(err, ERR_TOO_LARGE, "a text may have up to %zu bytes, not %zu",
                         LONGEST_TEXT, size);
    order.first.size += prefix.size;
    size_t copy = prefix.size > 0 ? order.first.size : 0;
    size_t memory = copy + tokenizer_memory(&order), cached = cache_size(&order);
    if (!request_charge(r, memory, err)) return false;

    buffer joined = {0};
    bool ok = copy == 0 || buffer_try_reserve(&joined, copy, err);
    if (ok && copy > 0) {
        buffer_append(&joined, prefix.data, prefix.size);
        buffer_append(&joined, text.data, text.size);
        order.first = buffer_view(&joined);
    }
    ok = ok && tokenizer_encode(t, &order, out, err);
    buffer_free(&joined);
    size_t kept = cache_size(&order) - cached + (ok ? out->count * sizeof *out->tokens : 0);
    request_refund(r, memory - kept);
    return ok;
}

/* On a GPU, an id beyond the model's table gives zeros, and no error. */
static bool check_ids(const model_info *m, const encoding *text, error *err) {
    for (const token *t = text->tokens; m->text.vocabulary && t < text->tokens + text->count; t++)
        if (t->id >= m->text.vocabulary)
            return error_set(err, ERR_INVALID,
                             "the token '%.*s' has the id %" PRIu32 ", but by its config.json, "
                             "model '%s' knows only %" PRIu32
                             " tokens; check that tokenizer.json is its own",
                             BYTES_ARG(tokenizer_token_text(m->text.tokenizer, t->id)), t->id,
                             m->name, m->text.vocabulary);
    return true;
}

/* All texts would then get one answer. Of a pair, it may be only the second that was cut. */
static bool is_crowded_out(const encoding *text, size_t prefix_size) {
    size_t firsts = 0, seconds = 0;
    if (!text->truncated || prefix_size == 0) return false;
    for (const token *t = text->tokens; t < text->tokens + text->count; t++) {
        if (t->source == FROM_FIRST && t->end > prefix_size) return false;
        firsts += t->source == FROM_FIRST;
        seconds += t->source == FROM_SECOND;
    }
    return firsts + 1 >= seconds;
}

bool text_encode(request *r, const text_order *order, bytes prefix, const text_item *item,
                 piece_cache *query, encoding *out, error *err) {
    const model_info *m = &r->model->info;
    tokenize_order how = {.first = item->first,
                          .second = item->second,
                          .pair = item->second.data,
                          .limit = m->text.max_tokens,
                          .cut_left =
                              order->cut == CUT_AUTO ? m->text.cuts_start : order->cut == CUT_START,
                          .lowercase = m->text.lowers_case,
                          .cache = query};
    if (!encode_charged(r, how, prefix, out, err)) return false;
    if (is_crowded_out(out, prefix.size))
        return error_set(err, ERR_INVALID,
                         "the %s leaves no room for the text within the %zu tokens of model '%s'; "
                         "shorten it, or raise \"max_tokens\" in the model's inferd.json",
                         order->prompt_name ? "prompt" : "prefix", m->text.max_tokens, m->name);
    if (out->truncated && order->refuses_long)
        return error_set(err, ERR_TOO_LARGE,
                         "the %s is over the limit of %zu tokens of model '%s'; shorten it, or let "
                         "it be cut with \"truncate\": true",
                         how.pair ? "pair" : "text", m->text.max_tokens, m->name);
    if (out->count == 0)
        return error_set(err, ERR_INVALID, "the text gives no tokens, and model '%s' needs one",
                         m->name);
    return check_ids(m, out, err);
}

bool text_encode_whole(request *r, bytes prefix, bytes text, bool with_template, encoding *out,
                       error *err) {
    tokenize_order how = {
        .first = text, .no_template = !with_template, .lowercase = r->model->info.text.lowers_case};
    return encode_charged(r, how, prefix, out, err);
}

/* As sentence-transformers counts: the prefix alone, less a special token at its end. */
bool text_count_prefix(request *r, bytes prefix, size_t *out, error *err) {
    const text_recipe *rules = &r->model->info.text;
    tokenize_order how = {
        .first = prefix, .limit = rules->max_tokens, .lowercase = rules->lowers_case};
    encoding alone;
    if (!encode_charged(r, how, (bytes){0}, &alone, err)) return false;
    *out = alone.count - (alone.count > 0 &&
                          tokenizer_is_special(rules->tokenizer, alone.tokens[alone.count - 1].id));
    encoding_free(&alone);
    return true;
}
