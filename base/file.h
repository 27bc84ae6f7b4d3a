/* Files and paths. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends up to `limit` bytes of a file. A missing file is ERR_NOT_FOUND. */
bool file_read(const char *path, size_t limit, buffer *out, error *err);
/* Writes beside the path and renames, so that the file is never seen in part. */
bool file_replace(const char *path, bytes content, error *err);
/* Makes the folders that lead to `path`. A failure leaves its cause in errno too. */
bool path_make_parents(const char *path, error *err);
/* Removes what it can, following no links. */
void path_remove_tree(const char *path);

/* Both follow symbolic links. */
bool path_is_file(const char *path);
bool path_is_folder(const char *path);

/* A relative path of printable UTF-8 that cannot leave the folder that it starts in. */
bool path_stays_inside(const char *path);

/* The part after the last slash. */
const char *path_name(const char *path);
/* The caller frees these. */
char *path_trimmed(const char *path); /* of slashes at its end */
char *path_join(const char *folder, const char *name);
char *path_folder(const char *path);
/* In the folder of the running program's file, wherever the link that started it lies. */
char *path_beside_program(const char *name);
