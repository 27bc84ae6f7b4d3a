#include "server/tasks/text/text_feed.h"

#include <inttypes.h>

enum { ALIGNMENT = 8 };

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
    size_t memory = copy + tokenizer_memory(t, &order);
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
    request_refund(r, memory - (ok ? out->count * sizeof *out->tokens : 0));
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
                 encoding *out, error *err) {
    const model_info *m = &r->model->info;
    tokenize_order how = {.first = item->first,
                          .second = item->second,
                          .pair = item->second.data,
                          .limit = m->text.max_tokens,
                          .cut_left =
                              order->cut == CUT_AUTO ? m->text.cuts_start : order->cut == CUT_START,
                          .lowercase = m->text.lowers_case};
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

size_t text_fed_length(const text_recipe *rules, size_t tokens) {
    return MAX(rules->fixed_length, tokens);
}

size_t text_fed_start(const text_recipe *rules, size_t tokens) {
    return rules->pads_start ? text_fed_length(rules, tokens) - tokens : 0;
}

size_t text_feed_size(const model_info *m, size_t texts, size_t length) {
    size_t size = 0;
    for (size_t i = 0; i < m->signature.inputs.count; i++)
        if (m->text.roles[i] != ROLE_NONE && m->text.roles[i] != ROLE_PAST)
            size += length * datatype_width(m->signature.inputs.items[i].type) + texts * ALIGNMENT;
    return size;
}

static uint32_t value_for(const text_recipe *rules, text_role role, const token *t, size_t n) {
    switch (role) {
        case ROLE_IDS: return t->id;
        case ROLE_TYPES: return t->type_id;
        case ROLE_POSITIONS: return rules->first_position + (uint32_t)n;
        default: return 1;
    }
}

static void fill(const text_recipe *rules, text_role role, const encoding *text, datatype type,
                 void *to) {
    size_t start = text_fed_start(rules, text->count);
    uint32_t padding = role == ROLE_IDS ? rules->pad_id : 0;
    for (size_t i = 0, length = text_fed_length(rules, text->count); i < length; i++) {
        bool is_token = i >= start && i - start < text->count;
        tensor_store(type, to, i,
                     is_token ? value_for(rules, role, &text->tokens[i - start], i - start)
                              : padding);
    }
}

char *text_feed(job *j, const encoding *text, char *room) {
    const text_recipe *rules = &j->model->text;
    size_t length = text_fed_length(rules, text->count);
    for (size_t i = 0; i < j->model->signature.inputs.count; i++) {
        const tensor_spec *spec = &j->model->signature.inputs.items[i];
        text_role role = rules->roles[i];
        tensor t = {spec->type, {2, {1, (int64_t)length}}, .data = room};
        if (role == ROLE_NONE) continue;
        if (role == ROLE_PAST) {
            t.shape = (shape){4, {1, spec->shape.dims[1], 0, spec->shape.dims[3]}};
        } else {
            t.size = length * datatype_width(t.type);
            fill(rules, role, text, t.type, room);
        }
        job_add_input(j, i, &t);
        room += (t.size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    job_want_output(j, rules->output);
    return room;
}
