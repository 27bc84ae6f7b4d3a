/* Reads the body and the query of inferd's own text routes. For any thread. */
#pragma once

#include "server/api/text_call.h"

/* What they ask beyond a text_order. Zeroed, it asks nothing. */
typedef struct text_form {
    bool is_list;
    uint64_t top; /* classes or documents; 0 for all */
    bool returns_documents;
} text_form;

/* `example` is a body that would do, for messages. The order must have its task. */
bool text_form_read(text_call *t, json_reader *json, const char *example, text_form *out);
