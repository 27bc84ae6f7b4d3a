/* The option `classes`: the labels or indices that a request wants. For any thread. */
#pragma once

#include "config/text_file.h"

/* Zeroed, it keeps all. */
typedef struct class_filter {
    buffer indices; /* of size_t, in rising order */
} class_filter;

/* `list` has commas between its words. A word is an index only if it is no label. */
bool class_filter_read(class_filter *f, const char *list, const line_list *labels, error *err);
bool class_filter_keeps(const class_filter *f, size_t index);
void class_filter_free(class_filter *f);
