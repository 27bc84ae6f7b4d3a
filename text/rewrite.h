/* One pass that changes text: what normalizers, and some pre-tokenizers, are made of. A rewrite
 * owns what it is made from. Threads may share one. */
#pragma once

#include "text/charsmap.h"
#include "text/normal_form.h"
#include "text/pattern.h"

typedef struct rewrite rewrite;

/* Gives up to three characters in place of one, and returns how many. */
typedef size_t char_map(uint32_t c, uint32_t out[3]);

typedef enum prefix_rule {
    PREFIX_ALWAYS,
    PREFIX_IF_MISSING,
    PREFIX_IF_MISSING_AT_START, /* of the caller's whole text */
} prefix_rule;

rewrite *rewrite_chars(char_map *map);
rewrite *rewrite_lowercase(void);
/* Makes a printable character of each byte, as GPT-2 does. */
rewrite *rewrite_bytes(void);
rewrite *rewrite_normal_form(normal_form form);
rewrite *rewrite_charsmap(charsmap *map);
rewrite *rewrite_strip(bool left, bool right);
rewrite *rewrite_prefix(bytes prefix, prefix_rule rule);
rewrite *rewrite_replace(pattern *old, bytes new);
void rewrite_free(rewrite *r);

/* What rewrite_bytes() makes of a space. */
enum { BYTE_LEVEL_SPACE = 0x120 };

/* See pattern_reaches_far(). */
bool rewrite_reaches_far(const rewrite *r);
/* The result lies in `out`, which `in` must not, and is empty after a failure. */
passage rewrite_apply(const rewrite *r, workspace *w, passage in, draft *out);
