/* Finds models on disk. It blocks, and is for any thread. */
#pragma once

#include "config/options.h"
#include "server/repository/source.h"

/* One of the options' paths. */
typedef struct scan_root {
    bool is_empty;     /* it is a folder that can be read, and has no model in it */
    bool hides_steps;  /* it is a model's folder whose settings, which may name some, are broken */
    uint64_t identity; /* changes when it becomes another folder, as by unmounting */
} scan_root;

typedef struct scan {
    /* What to do. */
    const options *options;
    int inotify;   /* is told of each folder that is looked into; or -1 */
    bool is_first; /* so it warns of folders that it skips, and may complain of finding nothing */
    pair_list configs; /* from requests, by model; see model_source */

    /* What was found: sorted by name, and a model's versions from the highest down. */
    model_source *sources;
    size_t count;
    scan_root *roots;
    error complaint; /* the first thing that is wrong beyond one model; else of kind ERR_NONE */
    bool is_blind;   /* a path could not be read, so what is missing may well be there */
} scan;

/* Each of the options' paths is a repository, one model's folder, or a model file. A pipeline's
 * folder brings its steps from beside it. */
void scan_run(scan *s);
void scan_free(scan *s);

/* The length of `name` without its .onnx or .ort, or 0 if it has neither. */
size_t scan_stem_size(const char *name);

/* Where Hugging Face's repositories have their models. */
#define HUB_FOLDER "onnx"

/* For scan.c: whether a folder's numbered folders are no versions, but a repository's entries. */
bool scan_numbers_are_names(const char *folder);
/* Adds the versions in a folder. False if it is no model's. */
bool scan_model_folder(scan *s, const char *folder, const char *name);
/* Adds a folder that has no model under a usual name, if it has only one model file, in it or in
 * its onnx/. Returns how many it has. */
size_t scan_only_model(scan *s, const char *folder, const char *name);
/* Adds a model that cannot load, if a folder that is no model's has a model's settings. */
bool scan_unfinished_folder(scan *s, const char *folder, const char *name, bool only_if_broken);
void scan_add(scan *s, model_source source, uint64_t shared_print);
void scan_watch(const scan *s, const char *folder);
