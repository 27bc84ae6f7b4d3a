/* The one model that a command runs, with a registry and a request core of its own. */
#pragma once

#include "server/inference/request.h"

typedef struct lone_model {
    options options;
    const char *path;
    registry registry;
    request_core core;
} lone_model;

/* `name` is a path, a model in the repository, or one to pull. The caller frees the result. */
char *lone_model_locate(const options *o, const char *name, error *err);
/* Tells without loading it. */
bool lone_model_has_tokenizer(const options *o, const char *path);

/* Finds its files. Borrows `path`. Close `m`, which must not move, whether this succeeds or not. */
bool lone_model_open(lone_model *m, const options *o, const char *path, registry_purpose purpose,
                     error *err);
/* `*out` is NULL if a signal came. Of a repository of several, it takes the default if it `may`. */
bool lone_model_load(lone_model *m, bool may_take_default, model **out, error *err);
/* `ok` is whether all went well so far. Returns that, unless a runner fails now. */
bool lone_model_close(lone_model *m, bool ok, error *err);
