/* Where a tensor lies in a client's shared memory, as its parameters say. For any thread. */
#pragma once

#include "server/inference/regions.h"
#include "server/protocol/parameter.h"

/* Zeroed, the tensor is not in shared memory. */
typedef struct shared_place {
    size_t name_size;
    char name[LONGEST_REGION_NAME];
    bool has_size;
    uint64_t offset, size;
} shared_place;

static inline bool place_is_given(const shared_place *p) {
    return p->name_size > 0;
}

/* Passes over a parameter that it does not know. */
bool place_set_parameter(shared_place *place, const parameter *p, error *err);
/* Whether one that is given is complete. */
bool place_check(const shared_place *place, error *err);
