/* How many CPUs this process may really use. ONNX Runtime counts the host's. */
#pragma once

#include <stddef.h>

/* The affinity mask, lowered to the tightest cgroup quota (v1 or v2), rounded up. `root` goes
 * before /proc and /sys: "" for the real ones. */
size_t cpu_budget(const char *root);
