/* What a reference asks for, where that belongs in the repository, and whether it is there. */
#pragma once

#include "server/pull/catalogue.h"
#include "server/pull/reference.h"

/* In a model's folder. Remote names go below the version, where they cannot replace settings. */
#define VERSION_FOLDER "1/"
#define RECORD_FILE ".source.json"

typedef struct wish {
    const char *text;
    catalogue catalogue;
    const catalogue_entry *entry; /* NULL for an hf: reference */
    hub_reference hub;            /* zeroed if the source is a URL */
    char *name, *folder;
} wish;

/* Borrows `text`. Free `out` whether this succeeds or not. */
bool wish_read(const char *text, const char *own_catalogue, const char *repository, wish *out,
               error *err);
void wish_free(wish *w);

/* Whether an earlier pull has left this model in its folder. */
bool wish_is_granted(const wish *w);
/* Fails if the model's name is taken. A pull never changes what is there. */
bool wish_has_room(const wish *w, error *err);

/* The place of a model file that is called `remote_name` at its source. */
const char *wish_model_place(const char *remote_name);
