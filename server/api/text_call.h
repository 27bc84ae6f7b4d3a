/* What the routes that take text share, whatever their dialect: reading the texts, running them,
 * waiting for room for the reply, and its headers X-Truncated and X-Ignored. */
#pragma once

#include "base/json_read.h"
#include "server/api/call.h"
#include "server/api/ignored.h"
#include "server/tasks/text/order.h"

typedef struct text_call text_call;

/* The first three may be on a pool thread. */
typedef struct text_dialect {
    /* Reads the body into `order`, but for its items. */
    bool (*read)(text_call *t, json_reader *json);
    /* With this much room, `write` does not grow its buffer. */
    size_t (*most_bytes)(const text_call *t, const text_result *result);
    void (*write)(const text_call *t, const text_result *result, buffer *out);
    /* Unless it is NULL, this takes the place of running the texts and of the last two. It is on
     * the loop, has the model, and ends with text_call_reply(). */
    void (*start)(text_call *t);
} text_dialect;

struct text_call {
    call *call;
    const text_dialect *dialect;
    text_order order;
    bytes model_name; /* in the body, for a route that names none; if empty, one is chosen */
    buffer items;     /* of text_item, whose texts lie in the body */
    pair_list query;  /* the URL's. What `read` leaves in it is named as ignored. */
    ignored_list ignored;
    char *prompt_name; /* for the order to point to; freed with the call */
    void *own;         /* the dialect's: zeroed, and holding nothing that must be freed */

    /* Private. */
    size_t reply_room;
};

/* Is the whole of a route's handler. */
void text_call_start(call *c, const text_dialect *spoken, size_t own_size);
/* Sends the call's reply, for which room has been awaited. */
void text_call_reply(text_call *t);

static inline const model_info *text_call_model(const text_call *t) {
    return &t->call->request.model->info;
}

static inline size_t text_call_count(const text_call *t) {
    return t->items.size / sizeof(text_item);
}

/* For `read`. Each fails the reader if it fails. */
bool text_call_add(text_call *t, json_reader *json, text_item item);
/* Adds a string, or each of a list of them, and says which it was. */
bool text_call_read_texts(text_call *t, json_reader *json, const char *what, bool *is_list);
/* Adds each of a list of strings or of {"text": ...}. Then the other makes pairs of them all. */
bool text_call_read_documents(text_call *t, json_reader *json, const char *what);
void text_call_set_query(text_call *t, bytes query);
/* For dialects in which a text, or a pair as a whole, may not be empty. */
bool text_call_refuse_empty(text_call *t, json_reader *json);
