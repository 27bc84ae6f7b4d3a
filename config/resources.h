/* What this process may really use, under the tightest of its cgroups (v1 or v2). ONNX Runtime
 * looks only at the host. `root` goes before /proc and /sys: "" for the real ones. */
#pragma once

#include <stddef.h>

/* The affinity mask, lowered to the quota, rounded up. */
size_t cpu_budget(const char *root);
/* The machine's bytes of memory, lowered to the limit. */
size_t memory_budget(const char *root);
