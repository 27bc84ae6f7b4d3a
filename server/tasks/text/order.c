#include "server/tasks/text/order.h"

#include <inttypes.h>

static bool fail_prompt(const char *name, const model_info *m, error *err) {
    buffer known = {0};
    for (size_t i = 0; i < m->text.prompts.count; i++)
        buffer_printf(&known, "%s'%s'", i > 0 ? ", " : "", m->text.prompts.keys[i]);
    error_format(err, ERR_INVALID, "model '%s' has no prompt '%.60s'; it has %.300s", m->name, name,
                 known.size > 0 ? buffer_text(&known) : "none");
    buffer_free(&known);
    return false;
}

bool text_order_find_prefix(const text_order *order, const model_info *m, bytes *out, error *err) {
    const char *prefix = m->text.prefix;
    if (order->prompt_name &&
        !(prefix = pairs_find(&m->text.prompts, bytes_of(order->prompt_name))))
        return fail_prompt(order->prompt_name, m, err);
    *out = bytes_of(prefix ? prefix : "");
    return true;
}

size_t text_order_kept_width(const text_order *order, const model_info *m, size_t width) {
    size_t kept = order->dimensions ? order->dimensions : m->text.dimensions;
    return order->task == TEXT_EMBED && kept > 0 ? MIN(kept, width) : width;
}

bool text_order_check_width(const text_order *order, const model_info *m, size_t width,
                            error *err) {
    return order->task != TEXT_EMBED || order->dimensions <= width ||
           error_set(err, ERR_INVALID,
                     "'dimensions' is %" PRIu64 ", but the vectors of model '%s' have only %zu",
                     order->dimensions, m->name, width);
}

bool text_order_check(const text_order *order, const model_info *m, error *err) {
    const text_recipe *rules = &m->text;
    bytes prefix;
    if (!text_recipe_allows(rules, order->task, err))
        return error_within(err, "model '%s'", m->name);
    if (!text_order_find_prefix(order, m, &prefix, err)) return false;
    if (order->task == TEXT_EMBED && prefix.size > 0 && !rules->pools_prefix &&
        rules->pooling_count == 0)
        return error_set(err, ERR_INVALID,
                         "model '%s' must leave a prompt out of its pooling, but its graph pools "
                         "every token; export it with an output 'token_embeddings'",
                         m->name);
    return rules->width == 0 || text_order_check_width(order, m, rules->width, err);
}

void text_order_blame(const text_order *order, size_t item, error *err) {
    if (order->count > 1 || order->noun)
        error_prepend(err, "%s %zu", order->noun ? order->noun : "text", item);
}
