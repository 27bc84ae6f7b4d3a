/* What is asked of a text model, and what it answers, in no protocol's terms. */
#pragma once

#include "config/model_info.h"

enum { MOST_TEXTS = 16384 };
#define LONGEST_TEXT (8 * MIB)

/* In UTF-8. For reranking, the query and then a document. */
typedef struct text_item {
    bytes first;
    bytes second; /* its data is NULL unless the item is a pair */
} text_item;

typedef enum cut_side { CUT_AUTO, CUT_END, CUT_START } cut_side;

/* What is left zero is as the model's own files say. */
typedef struct text_order {
    text_task task;
    const text_item *items;
    size_t count;     /* from 1 to MOST_TEXTS */
    const char *noun; /* for "document 3: ..."; NULL is "text" */

    bool refuses_long; /* so a text past the model's limit is ERR_TOO_LARGE, and is not cut */
    cut_side cut;
    const char *prompt_name;

    text_switch normalize;
    uint64_t dimensions; /* keeps a vector's first few, before it is normalised */
    bool raw_scores;     /* with no softmax or sigmoid */
} text_order;

typedef struct text_entity {
    bytes label, text; /* in the model's labels, and in the item */
    size_t start, end; /* in code points */
    float score;
} text_entity;

typedef struct entity_list {
    const text_entity *items;
    size_t count;
} entity_list;

/* In the order of the items. Every number is finite. */
typedef struct text_result {
    /* `width` for each item: its vector, a score for each class, or its one relevance. */
    float *values;
    size_t width;
    entity_list *entities; /* for that task alone: one list for each item */

    size_t tokens;    /* that were fed, the template's included */
    size_t truncated; /* items that were cut */
} text_result;

static inline const float *text_row(const text_result *r, size_t item) {
    return r->values + item * r->width;
}

/* Whether the model can do this, whatever the items are. For any thread. */
bool text_order_check(const text_order *order, const model_info *m, error *err);
/* What goes in front of each text: the prompt that is named, or else the model's own. Perhaps "".
 */
bool text_order_find_prefix(const text_order *order, const model_info *m, bytes *out, error *err);
/* How many values are given of a vector of that width. */
size_t text_order_kept_width(const text_order *order, const model_info *m, size_t width);
/* Whether vectors of that width have the dimensions that are asked for. */
bool text_order_check_width(const text_order *order, const model_info *m, size_t width, error *err);
/* Says in an error which item it is about, if there are several. */
void text_order_blame(const text_order *order, size_t item, error *err);
