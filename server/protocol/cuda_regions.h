/* There is never a region of CUDA shared memory, but clients of the system's kind ask about those
 * too, and stop at an error. So listing and unregistering them succeed. */
#pragma once

#include "base/buffer.h"

static const error cuda_regions_refusal = {
    ERR_INVALID,
    "CUDA shared memory is not supported; use system shared memory, with --allow-client-shm"};

/* An empty name means all. */
static inline bool cuda_regions_find(bytes name, error *err) {
    return name.size == 0 ||
           error_set(err, ERR_NOT_FOUND, "Unable to find cuda shared memory region: '%.*s'",
                     BYTES_ARG(name));
}
