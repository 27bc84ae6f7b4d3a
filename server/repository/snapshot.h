/* A private copy of a version's model file and weights, which is what runners load. Weights are
 * mapped, so overwriting them would change answers or raise SIGBUS; ONNX Runtime refuses weights
 * that are links; and a restarted runner must get the same bytes. */
#pragma once

#include "base/error.h"

/* The folder that holds one process's snapshots. */
typedef struct snapshot_store {
    char *folder; /* NULL if there is nowhere to write */
    int lock;
} snapshot_store;

/* `parent` may be NULL for the usual places. Also removes the stores of processes that were killed.
 */
bool snapshot_store_open(snapshot_store *s, const char *parent, error *err);
/* Both accept a zeroed store. The first blocks, and is for any thread. */
void snapshot_store_remove(const snapshot_store *s);
void snapshot_store_free(snapshot_store *s);

/* These block, and are for any thread. The first clones where the file system can, and gives the
 * path of the copied model, which the caller frees. A copy that cannot be written is ERR_INTERNAL.
 */
char *snapshot_take(const snapshot_store *s, const char *model_file, error *err);
void snapshot_remove(const char *copied_file);
/* One file, following links, and making the folders that lead to `target`. */
bool snapshot_copy_file(const char *source, const char *target, error *err);
