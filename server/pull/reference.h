/* hf:OWNER/REPO[@REVISION][:FILE], where FILE is a path or a variant such as fp16. */
#pragma once

#include "base/error.h"

typedef struct hub_reference {
    char *repo;     /* OWNER/REPO */
    char *revision; /* "main" unless one is given */
    char *file;     /* NULL unless one is given */
} hub_reference;

bool reference_is_hub(const char *text);
/* Free `out` whether this succeeds or not. */
bool reference_parse(const char *text, hub_reference *out, error *err);
void reference_free(hub_reference *r);

/* Whether the model file at `path` is one that the reference may mean. */
bool reference_admits(const hub_reference *r, const char *path);
/* The name to serve it under: [OWNER-]REPO[-VARIANT][-REVISION]. The caller frees it. */
char *reference_model_name(const hub_reference *r, bool with_owner);
