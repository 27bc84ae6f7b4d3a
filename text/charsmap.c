#include "text/charsmap.h"

#include <endian.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/base64.h"
#include "text/unicode.h"

enum { LONGEST_WHOLE_CLUSTER = 5, HAS_VALUE = 1 << 8, LONG_OFFSET = 1 << 9 };

#define IS_VALUE UINT32_C(0x80000000)

struct charsmap {
    uint32_t *words; /* a count of bytes, that many of units, and the replacements */
    const uint32_t *units;
    size_t unit_count;
    bytes replacements; /* each ends in NUL */
};

charsmap *charsmap_decode(bytes base64, error *err) {
    charsmap *map = xcalloc(1, sizeof *map);
    map->words = xcalloc(base64.size / sizeof *map->words + 2, sizeof *map->words);
    size_t size = 0;
    if (base64_decode(base64, (char *)map->words, &size) && size >= sizeof *map->words &&
        le32toh(map->words[0]) <= size - sizeof *map->words) {
        map->units = map->words + 1;
        map->unit_count = le32toh(map->words[0]) / sizeof *map->units;
        map->replacements = bytes_after((bytes){(const char *)map->words, size},
                                        (1 + map->unit_count) * sizeof *map->units);
        ((char *)map->words)[size] = '\0';
        if (utf8_valid(map->replacements)) return map;
    }
    error_format(err, ERR_INVALID, "'precompiled_charsmap' is damaged");
    charsmap_free(map);
    return NULL;
}

void charsmap_free(charsmap *map) {
    if (map) free(map->words);
    free(map);
}

/* Outside the table is a unit that no byte leads to. */
static uint32_t unit_at(const charsmap *map, uint32_t index) {
    return index < map->unit_count ? le32toh(map->units[index]) : UINT32_MAX;
}

static uint32_t offset_of(uint32_t unit) {
    return unit >> 10 << (unit & LONG_OFFSET ? 8 : 0);
}

/* The units are a double-array trie. As in the library, the shortest start of `text` that is in it
 * stands for the whole. */
static bool find_replacement(const charsmap *map, bytes text, bytes *out) {
    uint32_t at = offset_of(unit_at(map, 0));
    for (size_t i = 0; i < text.size && text.data[i]; i++) {
        uint32_t unit = unit_at(map, at ^= (uint8_t)text.data[i]);
        if ((unit & (IS_VALUE | 0xff)) != (uint8_t)text.data[i]) return false;
        at ^= offset_of(unit);
        if (!(unit & HAS_VALUE)) continue;
        size_t start = unit_at(map, at) & ~IS_VALUE;
        if (start > map->replacements.size || is_continuation(map->replacements.data[start]))
            return false;
        *out = bytes_of(map->replacements.data + start);
        return true;
    }
    return false;
}

/* Characters take their origins one for one, and any that are left over take the last. */
static bool replace(const charsmap *map, workspace *w, passage old, draft *out) {
    bytes new;
    if (!find_replacement(map, passage_text(old), &new)) return false;
    for (size_t at = 0, size; new.size > 0; new = bytes_after(new, size)) {
        size = char_size(*new.data);
        draft_put(w, out, (bytes){new.data, size}, old.origins[at]);
        if (at + char_size(old.data[at]) < old.size) at += char_size(old.data[at]);
    }
    return true;
}

static size_t cluster_end(passage in, size_t start) {
    size_t end = start + char_size(in.data[start]);
    if (end < in.size && is_ascii(in.data[start]) && is_ascii(in.data[end]) &&
        in.data[start] != '\r')
        return end;
    int32_t state = 0;
    for (int32_t last = (int32_t)char_at(in.data + start); end < in.size;
         end += char_size(in.data[end])) {
        int32_t next = (int32_t)char_at(in.data + end);
        if (utf8proc_grapheme_break_stateful(last, next, &state)) break;
        last = next;
    }
    return end;
}

void charsmap_apply(const charsmap *map, workspace *w, passage in, draft *out) {
    for (size_t at = 0, end; at < in.size && !w->failed; at = end) {
        end = cluster_end(in, at);
        bool is_several = end - at > char_size(in.data[at]);
        if (is_several && end - at <= LONGEST_WHOLE_CLUSTER &&
            replace(map, w, passage_slice(in, at, end), out))
            continue;
        for (; at < end; at += char_size(in.data[at])) {
            passage one = passage_slice(in, at, at + char_size(in.data[at]));
            if (!replace(map, w, one, out)) draft_put(w, out, passage_text(one), *one.origins);
        }
    }
    /* Here alone, the library takes what follows dropped characters for the start of the text. */
    if (out->size > 0 && in.origins[0] == w->text_start) w->text_start = out->origins[0];
}
