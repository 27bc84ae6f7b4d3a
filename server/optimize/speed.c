#include "server/optimize/speed.h"

#include <assert.h>

#include "base/clock.h"
#include "server/optimize/replay.h"

enum { MOST_MODELS = 2, MOST_SAMPLES = 8, FEWEST_ROUNDS = 4, MOST_ROUNDS = 16 };
#define USUAL_TIME (2 * SECOND)
/* A first round that takes longer is cut down to one sample. */
#define LONGEST_ROUND (5 * SECOND)

bool speed_measure(const sample_set *s, model *const *models, size_t count, uint64_t *out,
                   error *err) {
    assert(count <= MOST_MODELS);
    sample_range which = {s->items, MIN(s->count, MOST_SAMPLES)};
    uint64_t quickest[MOST_MODELS][MOST_SAMPLES], began_at = clock_now();
    memset(quickest, 0xff, sizeof quickest);
    for (size_t round = 0;
         round < FEWEST_ROUNDS || (round < MOST_ROUNDS && clock_now() - began_at < USUAL_TIME);
         round++) {
        for (size_t turn = 0; turn < count; turn++) {
            size_t n = (round + turn) % count;
            if (!replay_time(s, which, models[n], quickest[n], err)) return false;
        }
        if (round == 0 && clock_now() - began_at > LONGEST_ROUND) which.count = 1;
    }
    for (size_t n = 0; n < count; n++) {
        out[n] = 0;
        for (size_t i = 0; i < which.count; i++)
            out[n] += quickest[n][i] / which.count;
    }
    return true;
}
