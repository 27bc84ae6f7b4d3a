/* The folder that -o names, which is written whole or not at all. It blocks on the disk. */
#pragma once

#include "server/repository/source.h"

/* In each folder that is written. Only a folder that has it is ever replaced. */
#define REPORT_FILE "optimization.json"

typedef struct destination {
    char *path; /* with every link resolved */
    bool replaces;
} destination;

/* Refuses what could harm the original or anything else, and what could not be written. `samples`
 * may be NULL. Free `out->path` even if this fails. */
bool destination_check(const char *path, const model_source *original, const char *samples,
                       bool overwrite, destination *out, error *err);

/* Copies `folder` to a hidden place beside the destination, and renames that. Signals arrive
 * through the loop, which this does not run, so they cannot come between. */
bool destination_fill(const destination *d, const char *folder, error *err);
