/* BPE's rules for which two tokens join into which, ranked by their order in the file. Threads may
 * share one. */
#pragma once

#include "base/json_read.h"
#include "text/vocabulary.h"

#define NO_MERGE UINT32_MAX

typedef struct merge_table merge_table;

/* `prefix` begins each token that does not begin a word. */
merge_table *merge_table_read(json_reader *list, const vocabulary *words, bytes prefix);
void merge_table_free(merge_table *table);

uint32_t merge_table_rank(const merge_table *table, uint32_t left, uint32_t right);
uint32_t merge_table_result(const merge_table *table, uint32_t rank);
/* False if no merge can ever join a token that ends in `left` to one that begins with `right`. */
bool merge_table_may_join(const merge_table *table, uint32_t left, uint32_t right);
