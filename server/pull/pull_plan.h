/* What a reference asks for, where that belongs in the repository, and whether it is there. */
#pragma once

#include "server/pull/catalogue.h"
#include "server/pull/reference.h"

/* In a model's folder. Remote names go below the version, where they cannot replace settings. */
#define VERSION_FOLDER "1/"
#define RECORD_FILE ".source.json"
#define SETTINGS_FILE "inferd.json"

typedef struct pull_plan {
    const char *text;
    catalogue catalogue;
    const catalogue_entry *entry; /* NULL for an hf: reference */
    hub_reference hub;            /* zeroed if the source is a URL */
    char *name, *folder;
    struct pull_plan *steps; /* of a pipeline, whose own folder has only settings */
    size_t step_count;
} pull_plan;

/* Borrows `text`. Free `out` whether this succeeds or not. */
bool pull_plan_read(const char *text, const char *own_catalogue, const char *repository,
                    pull_plan *out, error *err);
void pull_plan_free(pull_plan *plan);

/* Whether an earlier pull has left this model in its folder; and whether its steps are in theirs
 * too. */
bool pull_plan_is_in_place(const pull_plan *plan);
bool pull_plan_is_done(const pull_plan *plan);
/* Fails if the model's name is taken. A pull never changes what is there. */
bool pull_plan_has_room(const pull_plan *plan, error *err);

/* The place of a model file that is called `remote_name` at its source. */
const char *pull_plan_model_place(const char *remote_name);
