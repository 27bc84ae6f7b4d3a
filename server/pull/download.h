/* Brings one file to disk, whole and checked. */
#pragma once

#include "server/client/web.h"
#include "server/pull/sha256.h"

typedef struct remote_file {
    char *url;
    uint64_t size; /* 0 if it is unknown */
    sha256 sum;
} remote_file;

/* Resumes what is at `path`. On failure it leaves there whatever is worth resuming. */
bool download(const web *w, const remote_file *file, const char *path, const char *label,
              error *err);
