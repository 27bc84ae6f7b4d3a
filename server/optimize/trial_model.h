/* Models that a command loads beside those of its registry, in the same runners. Each function that
 * loads runs the loop until it has. */
#pragma once

#include "server/models/registry.h"

/* The version that a server would answer with, if `path` holds just one model. It blocks on the
 * disk. Free `out` even if this fails. */
bool trial_model_find_source(const options *o, const char *path, model_source *out, error *err);

/* A bare graph, with the device and the provider options of `like`, and no trial runs. */
model *trial_model_load_graph(registry *reg, const char *name, const char *file,
                              const model_settings *like, error *err);
/* A model's folder, with all that a server would do to load it. */
model *trial_model_load_folder(registry *reg, const char *name, const char *folder, error *err);
/* Accepts NULL. */
void trial_model_unload(model *m);

/* An empty folder for a command's own files, which goes when the registry does. Asking for the same
 * `name` again empties it. The caller frees the path. */
char *trial_model_make_folder(const registry *reg, const char *name, error *err);
