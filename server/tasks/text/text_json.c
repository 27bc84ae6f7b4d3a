#include "server/tasks/text/text_json.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "base/ranking.h"
#include "server/inference/labels.h"

/* A class, an entity or a ranked document takes this much JSON, and its strings, each byte of which
 * may become an escape. */
enum { ENTRY_TEXT = 160 };

size_t *text_rank(const float *scores, size_t count, size_t wanted) {
    tensor t = {TYPE_FP32, {1, {(int64_t)count}}, scores, count * sizeof *scores};
    size_t *best = xcalloc(wanted, sizeof *best);
    rank_highest(&t, 0, count, best, wanted);
    return best;
}

static size_t classes_shown(const text_result *r, size_t top) {
    return top ? MIN(top, r->width) : r->width;
}

static void put_classes(buffer *out, const model_info *m, const float *scores, size_t count,
                        size_t shown) {
    size_t *best = text_rank(scores, count, shown);
    buffer_puts(out, "\"classes\":[");
    for (size_t i = 0; i < shown; i++) {
        buffer_putc(out, '{');
        label_put_members(out, &m->text.labels, best[i]);
        buffer_puts(out, ",\"score\":");
        json_put_float(out, scores[best[i]]);
        buffer_puts(out, "},");
    }
    json_close(out, ']');
    free(best);
}

static void put_entities(buffer *out, entity_list found) {
    buffer_puts(out, "\"entities\":[");
    for (const text_entity *e = found.items; e < found.items + found.count; e++) {
        buffer_puts(out, "{\"label\":");
        json_put_string(out, e->label);
        buffer_puts(out, ",\"score\":");
        json_put_float(out, e->score);
        buffer_puts(out, ",\"text\":");
        json_put_string(out, e->text);
        buffer_printf(out, ",\"start\":%zu,\"end\":%zu},", e->start, e->end);
    }
    json_close(out, ']');
}

void text_json_put(buffer *out, const model_info *m, text_task task, const text_result *r,
                   size_t item, size_t top) {
    if (task == TEXT_ENTITIES) {
        put_entities(out, r->entities[item]);
    } else if (task == TEXT_EMBED) {
        buffer_puts(out, "\"embedding\":");
        json_put_floats(out, text_row(r, item), r->width);
    } else {
        put_classes(out, m, text_row(r, item), r->width, classes_shown(r, top));
    }
}

size_t text_json_most(const model_info *m, text_task task, const text_result *r, size_t item,
                      size_t top) {
    size_t most = ENTRY_TEXT;
    if (task == TEXT_EMBED) return most + json_floats_most(r->width);
    if (task != TEXT_ENTITIES)
        return most + classes_shown(r, top) * (ENTRY_TEXT + LONGEST_ESCAPE * m->text.longest_label);
    for (size_t i = 0; i < r->entities[item].count; i++) {
        const text_entity *e = &r->entities[item].items[i];
        most += ENTRY_TEXT + LONGEST_ESCAPE * (e->label.size + e->text.size);
    }
    return most;
}

void text_json_put_ranking(buffer *out, const text_order *order, const text_result *r, size_t top,
                           ranking_style style) {
    size_t shown = top ? MIN(top, order->count) : order->count;
    size_t *best = text_rank(r->values, order->count, shown);
    buffer_putc(out, '[');
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "{\"index\":%zu,\"%s\":", best[i], style.score);
        json_put_float(out, r->values[best[i]]);
        if (style.before_text) {
            buffer_puts(out, style.before_text);
            json_put_string(out, order->items[best[i]].second);
            buffer_puts(out, style.after_text);
        }
        buffer_puts(out, "},");
    }
    json_close(out, ']');
    free(best);
}

size_t text_json_most_ranking(const text_order *order, ranking_style style) {
    size_t most = ENTRY_TEXT * order->count;
    for (size_t i = 0; style.before_text && i < order->count; i++)
        most += LONGEST_ESCAPE * order->items[i].second.size;
    return most;
}
