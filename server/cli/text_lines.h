/* The texts that a command reads: the lines of its files, less the blank ones. */
#pragma once

#include "server/cli/input_file.h"

typedef struct text_line {
    const char *file; /* borrowed */
    size_t number;    /* from 1; or 0 if the file cannot be read, and `text` says why */
    char *text;
} text_line;

typedef struct text_lines {
    text_line *items;
    size_t count;
    size_t blank; /* that lay before or among them */
} text_lines;

void text_lines_read(const char *const *files, size_t file_count, text_lines *out);
void text_lines_free(text_lines *lines);
