/* The reply to several files: the first one's members, and "results", with each file's own. For the
 * thread that is doing the request's work. */
#pragma once

#include "server/tasks/vision/result.h"

typedef struct photo_file {
    char *name;
    bytes data;
    char *fault; /* why it is no image, if that is already plain */
} photo_file;

/* Set the first two, and zero the rest. Its owner frees the result's data. */
typedef struct result_list {
    const photo_file *files;
    size_t count, reported;
    bool has_any_result;
    error_kind first_error;
    result result;
} result_list;

/* Adds the next file's JSON object or, unless `fault` is of kind ERR_NONE, its error. A shortage is
 * not the file's fault, so that fails the request, which can be sent again. */
bool result_list_add(result_list *l, request *r, const result *made, const error *fault,
                     error *err);
/* ERR_NONE if any file gave a result, or else the kind of the first one's error. */
error_kind result_list_failure(const result_list *l);
