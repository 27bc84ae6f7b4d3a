/* Reads a model's settings, copies its file and judges its graph, away from the loop. */
#pragma once

#include "config/model_info.h"
#include "server/repository/snapshot.h"
#include "server/repository/source.h"

typedef struct file_policy {
    snapshot_store *snapshots;
    bool always_copies; /* else only a model with weights in other files is copied */
    bool watches;       /* so files that change meanwhile will be tried again */
} file_policy;

/* Blocks. Fills `file`, `size`, `settings`, `coupling` and `operators`. `*snapshot` is the copy, if
 * one was made. */
bool model_files_prepare(const model_source *source, const file_policy *policy, model_info *m,
                         char **snapshot, error *err);
/* Takes over `snapshot`, which may be NULL, and removes it in the background. */
void model_files_discard(char *snapshot);
