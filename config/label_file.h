/* The names of a model's classes, in the forms in which people find and keep them. */
#pragma once

#include "config/text_file.h"

/* Only the graph shows whether it holds names at all, or a recogniser's characters. */
typedef struct label_file {
    buffer text;
    error doubt; /* a warning that applies if they are names; else of kind ERR_NONE */
} label_file;

/* One name a line, which may follow its number; or a list or a dictionary, in JSON or Python. A
 * missing file is ERR_NOT_FOUND. */
bool label_file_read(const char *path, label_file *file, line_list *out, error *err);

/* Takes Python's {0: 'cat'}, {'cat': 0} or ['cat', "Bob's"]; or JSON's ["cat", ...], {"0": "cat"},
 * {"0": ["n02123045", "cat"]} or {"cat": 0}. Any other JSON leaves `out` empty. */
void labels_from_literal(const char *text, line_list *out);

/* If the lines are numbered, and the first has the number `from`, gives each name its number. */
void labels_follow_numbers(line_list *lines, size_t from);
