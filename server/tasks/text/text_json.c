#include "server/tasks/text/text_json.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "base/ranking.h"

/* A class or an entity takes this much JSON, and its strings, each byte of which may become an
 * escape. */
enum { ENTRY_TEXT = 160 };

static tensor tensor_of(const float *values, size_t count) {
    return (tensor){TYPE_FP32, {1, {(int64_t)count}}, values, count * sizeof *values};
}

void text_json_put_score(buffer *out, float score) {
    tensor t = tensor_of(&score, 1);
    json_put_element(out, &t, 0);
}

size_t *text_rank(const float *scores, size_t count, size_t wanted) {
    tensor t = tensor_of(scores, count);
    size_t *best = xcalloc(wanted, sizeof *best);
    rank_highest(&t, 0, count, best, wanted);
    return best;
}

void text_json_put_label(buffer *out, const model_info *m, size_t index) {
    const line_list *labels = &m->text.labels;
    if (index < labels->count && *labels->items[index])
        json_put_string(out, bytes_of(labels->items[index]));
    else
        buffer_printf(out, "\"%zu\"", index);
}

static size_t classes_shown(const text_result *r, size_t top) {
    return top ? MIN(top, r->width) : r->width;
}

static void put_classes(buffer *out, const model_info *m, const float *scores, size_t count,
                        size_t shown) {
    size_t *best = text_rank(scores, count, shown);
    buffer_puts(out, "\"classes\":[");
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "{\"index\":%zu,\"label\":", best[i]);
        text_json_put_label(out, m, best[i]);
        buffer_puts(out, ",\"score\":");
        text_json_put_score(out, scores[best[i]]);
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
        text_json_put_score(out, e->score);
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
        tensor vector = tensor_of(text_row(r, item), r->width);
        buffer_puts(out, "\"embedding\":");
        json_put_data(out, &vector);
    } else {
        put_classes(out, m, text_row(r, item), r->width, classes_shown(r, top));
    }
}

size_t text_json_most(const model_info *m, text_task task, const text_result *r, size_t item,
                      size_t top) {
    size_t most = ENTRY_TEXT;
    if (task == TEXT_EMBED) {
        tensor vector = tensor_of(text_row(r, item), r->width);
        return most + json_data_most(&vector);
    }
    if (task != TEXT_ENTITIES)
        return most + classes_shown(r, top) * (ENTRY_TEXT + LONGEST_ESCAPE * m->text.longest_label);
    for (size_t i = 0; i < r->entities[item].count; i++) {
        const text_entity *e = &r->entities[item].items[i];
        most += ENTRY_TEXT + LONGEST_ESCAPE * (e->label.size + e->text.size);
    }
    return most;
}
