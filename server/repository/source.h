/* One version of one model, as a scan found it on disk. */
#pragma once

#include "base/error.h"

typedef struct model_source {
    char *name;
    int64_t number;
    char version[24]; /* the number, as text */
    char *folder;     /* where its settings are; NULL for a lone file */
    char *file;       /* NULL if there is none */
    char *problem;    /* why it cannot load, if that is already plain */
    char *warning;    /* for the log, when it is loaded; or NULL */
    char *config;     /* what a request has put in the place of its config.pbtxt; or NULL */
    bool selected;    /* by its version policy; else it is listed only for its problem */
    bool is_named;    /* it is a lone file that the options name, so the files around it count */
    bool stands_in;   /* its folder has settings, but no version and no model file */
    bool is_pipeline; /* and so needs no file */
    bool is_step; /* it lies beside a pipeline that the options name, and is found only for that */
    size_t root;  /* which of the options' paths it lies in */

    uint64_t print;        /* changes when any of its files does */
    uint64_t surroundings; /* changes when a file appears that it might lack */

    /* The version set's. */
    uint64_t seen_at;
    bool settled;
} model_source;

model_source source_copy(const model_source *s);
void source_free(model_source *s);

/* These look at the files, and are for any thread. The first covers those that all the versions in
 * a folder share, and gives 0 for NULL. The second adds a version's own, and sets `print` and
 * `surroundings`. */
uint64_t source_shared_print(const char *folder);
void source_take_prints(model_source *s, uint64_t shared);

/* Gives it a problem, unless it has one. */
void source_spoil(model_source *s, const char *problem);
