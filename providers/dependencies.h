/* What a library asks of the loader, read from its file without running any of it. */
#pragma once

#include "base/buffer.h"

typedef struct dependencies {
    buffer names;   /* each ends with a NUL */
    buffer folders; /* where they are sought before the system's folders, as one text */
} dependencies;

/* Free `out` whether this succeeds or not. */
bool dependencies_read(const char *path, dependencies *out, error *err);
void dependencies_free(dependencies *d);
