/* Text files as editors save them: UTF-8 with or without a byte order mark, or UTF-16 with one.
 * For each function, a missing file is ERR_NOT_FOUND. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"

#define LARGEST_TEXT_FILE (64 * MIB)

/* Both fill an empty buffer with UTF-8. */
bool text_file_decode(const char *name, bytes raw, buffer *out, error *err);
bool text_file_read(const char *path, buffer *out, error *err);
/* Leaves in what is not UTF-8, for a format whose comments may be in any encoding. */
bool text_file_read_unchecked(const char *path, buffer *out, error *err);

/* The caller owns the result. */
json_t *text_file_read_json(const char *path, error *err);
/* The same for what Python wrote, whose integers have no limit: every number is read as a real. */
json_t *text_file_read_python_json(const char *path, error *err);

typedef struct line_list {
    char **items;
    size_t count;
} line_list;

/* Lines end in LF, CRLF or CR, and lose their trailing blanks. Blank ones at the end go. */
void text_split_lines(const char *text, line_list *out);
/* The same, but that they keep their blanks. */
void text_split_whole_lines(const char *text, line_list *out);
bool text_file_read_lines(const char *path, line_list *out, error *err);
/* Adds empty lines up to `index`, unless that is absurdly far. */
void line_list_set(line_list *lines, size_t index, bytes text);
void line_list_free(line_list *lines);
