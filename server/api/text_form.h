/* Reads the body and the query of a route that takes text. For any thread. */
#pragma once

#include "server/api/text_call.h"

/* What they ask beyond a text_order. Zeroed, it asks nothing. */
typedef struct text_form {
    bool is_list;
    uint64_t top; /* classes or documents; 0 for all */
    bool returns_documents;
} text_form;

/* Where dialects differ. */
typedef struct text_syntax {
    const char *example; /* a body that would do, for messages */
    const char *texts;   /* the member that holds the texts, or the documents */
    /* Is shown each member first, and says whether it has read or refused it. May be NULL. */
    bool (*read_member)(text_call *t, json_reader *json, bytes key);
} text_syntax;

/* The order must have its task, and the dialect's defaults. */
bool text_form_read(text_call *t, json_reader *json, const text_syntax *syntax, text_form *out);
