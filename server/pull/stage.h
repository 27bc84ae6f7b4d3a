/* Where a model is put together, so that it appears in the repository whole or not at all:
 *
 *     .partial/NAME.lock      held by the one process that is pulling NAME
 *     .partial/NAME/KEY       a download, whole or not; KEY changes whenever its content would
 *     .partial/NAME/model/    the finished folder, just before it is renamed to NAME
 */
#pragma once

#include <jansson.h>

#include "base/pairs.h"
#include "server/pull/download.h"

typedef struct stage {
    const char *name;
    char *folder, *lock_path;
    int lock;
    pair_list files; /* the place in the model's folder, and where the file is until then */
} stage;

/* Waits while another process pulls `name`. Close `s` whether this succeeds or not. */
bool stage_open(stage *s, const char *repository, const char *name, error *err);
/* Keeps the downloads of a pull that was not committed. */
void stage_close(stage *s);

/* `place` is relative to the model's folder. */
bool stage_download(stage *s, const web *w, const remote_file *file, const char *place, error *err);
bool stage_add_json(stage *s, const json_t *content, const char *place, error *err);
/* Where the file for `place` is now, or NULL if there is none. */
const char *stage_find(const stage *s, const char *place);

bool stage_commit(stage *s, const char *destination, error *err);
/* Moves its files, in the order of their staging, into a folder that exists. It replaces none. */
bool stage_merge(stage *s, const char *folder, error *err);
