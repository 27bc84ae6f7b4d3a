/* Writing in the repository. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Fails with what errno says about writing `path`, and with the cure. */
bool disk_fail(const char *path, error *err);

/* Writes all of `data`, or sets errno. */
bool disk_write(int fd, bytes data);
/* Makes a new file, and waits until it is on the disk. */
bool disk_create(const char *path, bytes content, error *err);
/* Makes the folders that lead to `path`. */
bool disk_make_parents(const char *path, error *err);
/* Whether anything has that name in the folder, even a broken link. */
bool disk_has(const char *folder, const char *name);
