/* Opens shared libraries as the loader would for ONNX Runtime, and says exactly what is wrong with
 * one that will not open. They are never closed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct library_fault {
    char missing[128]; /* the file that was not found, which may be one that it needs; or "" */
    error err;
} library_fault;

/* Tries `folders`, which are separated by colons, and then the system's. NULL if it fails. */
void *library_open(const char *name, const char *folders, library_fault *fault);
bool library_is_in(const char *folders, const char *name);
/* Words the failure of the dlopen() that was just called. */
void library_explain(const char *name, library_fault *fault);
/* Where library_open() looks, in words. The caller frees it. */
char *library_places(const char *folders);
const char *library_path(void *library);

/* Finds a function for the pointer at `out`. */
bool library_bind(void *library, const char *symbol, void *out, error *err);
