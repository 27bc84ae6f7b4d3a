#include "engine/binding_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "config/resources.h"

#define MOST_BYTES (256 * MIB)

enum { MOST_SHAPES = 16 };
/* Tuning costs about ten runs, so a shape must first come this often among the latest new ones. */
enum { SIGHTINGS_TO_TUNE = 3, SHAPES_REMEMBERED = 32 };
/* In runs. Waiting that long keeps shapes that take turns from evicting each other. */
enum { UNUSED_TO_EVICT = 1000, RETRY_AFTER = 256 };
enum { REFUSALS_TO_GIVE_UP = 4 };

typedef struct sighting {
    uint64_t key;
    unsigned count;
} sighting;

struct binding_cache {
    const session *session;
    size_t limit, runner_limit;
    tuned_shape shapes[MOST_SHAPES];
    size_t count, size;
    uint64_t runs;

    sighting recent[SHAPES_REMEMBERED];
    size_t oldest;
    shape *wanted;
    sighting *wanted_as; /* NULL while nothing is wanted */
    unsigned refusals;   /* in a row */
};

/* Of all sessions. Staging is page-locked, and so taken from the whole machine. */
static atomic_size_t runner_size;

binding_cache *cache_create(const engine *e, const session *s) {
    binding_cache *c = xmalloc(sizeof *c);
    *c = (binding_cache){
        .session = s,
        .limit = e->config.memory_limit ? MIN(e->config.memory_limit / 4, MOST_BYTES) : MOST_BYTES};
    return c;
}

static void evict(binding_cache *c, tuned_shape *t) {
    binding_destroy(t->binding);
    c->size -= t->size;
    runner_size -= t->size;
    *t = c->shapes[--c->count];
}

void cache_clear(binding_cache *c) {
    while (c->count > 0)
        evict(c, &c->shapes[0]);
}

void cache_destroy(binding_cache *c) {
    cache_clear(c);
    free(c->wanted);
    free(c);
}

tuned_shape *cache_find(binding_cache *c, const feed *f) {
    for (size_t i = 0; i < c->count; i++)
        if (binding_fits(c->shapes[i].binding, f)) return &c->shapes[i];
    return NULL;
}

static bool fits(const binding_cache *c, size_t size, const tuned_shape *without) {
    return without ? c->size - without->size + size <= c->limit
                   : c->count < MOST_SHAPES && c->size + size <= c->limit;
}

/* A graph's memory goes only with its session, so its buffers might as well stay. */
static tuned_shape *find_victim(binding_cache *c, size_t size) {
    for (tuned_shape *t = c->shapes; t < c->shapes + c->count; t++)
        if (!binding_has_graph(t->binding) && c->runs - t->used_at >= UNUSED_TO_EVICT &&
            fits(c, size, t))
            return t;
    return NULL;
}

bool cache_has_room(binding_cache *c, size_t size, error *err) {
    if (!c->runner_limit) c->runner_limit = memory_budget("") / 8;
    return (size <= c->limit / 2 && runner_size + size <= c->runner_limit &&
            (fits(c, size, NULL) || find_victim(c, size))) ||
           error_set(err, ERR_TOO_LARGE, "there is no room for buffers of %zu MiB",
                     (size + MIB - 1) / MIB);
}

tuned_shape *cache_add(binding_cache *c, binding *b, size_t size) {
    tuned_shape *victim = fits(c, size, NULL) ? NULL : find_victim(c, size);
    if (victim) evict(c, victim);
    /* The new buffers may lie where a graph kept something, so each is checked once more. */
    for (size_t i = 0; i < c->count; i++)
        c->shapes[i].audits -= c->shapes[i].audits > 0;
    c->size += size;
    runner_size += size;
    c->shapes[c->count] = (tuned_shape){.binding = b, .size = size, .used_at = c->runs};
    return &c->shapes[c->count++];
}

void cache_retry_later(binding_cache *c, tuned_shape *t) {
    t->retry_at = c->runs + RETRY_AFTER;
}

static bool has_only_required_inputs(const signature *s, const feed *f) {
    size_t required = 0;
    for (size_t i = 0; i < s->inputs.count; i++)
        required += s->inputs.items[i].presence == REQUIRED;
    return f->input_count == required;
}

/* Two shapes with one key would only be tuned a little sooner. */
static sighting *sight(binding_cache *c, const feed *f) {
    uint64_t key = 1;
    for (const stack *in = f->inputs; in < f->inputs + f->input_count; in++)
        for (size_t axis = 0; axis < in->whole.shape.rank; axis++)
            key = (key ^ (uint64_t)in->whole.shape.dims[axis]) * UINT64_C(0x100000001b3);
    for (size_t i = 0; i < SHAPES_REMEMBERED; i++)
        if (c->recent[i].key == key) return &c->recent[i];
    c->oldest = (c->oldest + 1) % SHAPES_REMEMBERED;
    c->recent[c->oldest] = (sighting){.key = key};
    return &c->recent[c->oldest];
}

void cache_note_run(binding_cache *c, const feed *f, size_t output_size) {
    tuned_shape *t = cache_find(c, f);
    c->runs++;
    if (t) t->used_at = c->runs;
    if ((t && (!t->retry_at || c->runs < t->retry_at)) || c->wanted_as ||
        c->refusals >= REFUSALS_TO_GIVE_UP ||
        !has_only_required_inputs(session_signature(c->session), f))
        return;

    sighting *seen = sight(c, f);
    if (seen->count >= SIGHTINGS_TO_TUNE ||
        (!t && !cache_has_room(c, feed_size(f) + output_size, &(error){0})))
        return;
    if (++seen->count < SIGHTINGS_TO_TUNE) return;
    c->wanted = xrealloc(c->wanted, f->input_count, sizeof *c->wanted);
    for (size_t i = 0; i < f->input_count; i++)
        c->wanted[i] = f->inputs[i].whole.shape;
    c->wanted_as = seen;
}

const shape *cache_wanted(const binding_cache *c) {
    return c->wanted_as ? c->wanted : NULL;
}

void cache_answer_wanted(binding_cache *c, bool refused) {
    c->refusals = refused ? c->refusals + 1 : 0;
    if (!refused) c->wanted_as->count = 0;
    c->wanted_as = NULL;
}
