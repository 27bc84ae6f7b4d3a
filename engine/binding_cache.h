/* A session's bindings, within a limit on their number and their memory, and the shapes that come
 * often enough to earn one. It is its session's thread's. */
#pragma once

#include "engine/binding.h"

typedef struct binding_cache binding_cache;

typedef struct tuned_shape {
    binding *binding;
    size_t size;
    uint64_t used_at;
    uint64_t retry_at; /* when to ask for it to be tuned again, or 0 */

    /* Its bound runs gave the very bits of plain ones, so a replay must. Rounding's allowance
     * would hide a stale part of an output beside much larger values. */
    bool is_repeatable;
    /* For the tuner: how often real runs of its graph were checked, and the latest's place. */
    unsigned audits;
    uint64_t audited_at;
} tuned_shape;

binding_cache *cache_create(const engine *e, const session *s);
/* Destroys the bindings. */
void cache_clear(binding_cache *c);
void cache_destroy(binding_cache *c);

/* NULL if no binding fits. */
tuned_shape *cache_find(binding_cache *c, const feed *f);
/* Notes a run that succeeded, on any path. */
void cache_note_run(binding_cache *c, const feed *f, size_t output_size);

/* The shapes of the required inputs that should be tuned next, or NULL. */
const shape *cache_wanted(const binding_cache *c);
/* Ends that. If `refused`, they are not asked for again while they are remembered. */
void cache_answer_wanted(binding_cache *c, bool refused);

/* Whether a binding of `size` bytes could be added, if need be in the place of one long unused. */
bool cache_has_room(binding_cache *c, size_t size, error *err);
/* There must be room. It takes over `b`. */
tuned_shape *cache_add(binding_cache *c, binding *b, size_t size);
/* Has the shape asked for again, after a while. */
void cache_retry_later(binding_cache *c, tuned_shape *t);
