#include "base/ranking.h"

#include <math.h>

typedef struct heap {
    const tensor *scores;
    size_t first;
    size_t *places, size; /* the worst is at the top */
} heap;

static bool is_worse(const heap *h, size_t a, size_t b) {
    double x = tensor_number(h->scores, h->first + a), y = tensor_number(h->scores, h->first + b);
    if (isnan(x) != isnan(y)) return isnan(x);
    return x < y || (!(x > y) && a > b);
}

/* Puts `place` at `at`, or as far below as it belongs. */
static void sink(heap *h, size_t at, size_t place) {
    for (size_t child; (child = 2 * at + 1) < h->size; at = child) {
        child += child + 1 < h->size && is_worse(h, h->places[child + 1], h->places[child]);
        if (!is_worse(h, h->places[child], place)) break;
        h->places[at] = h->places[child];
    }
    h->places[at] = place;
}

void rank_highest(const tensor *t, size_t first, size_t count, size_t *out, size_t wanted) {
    heap h = {t, first, out, wanted};
    for (size_t i = wanted; i-- > 0;)
        sink(&h, i, i);
    for (size_t i = wanted; i < count; i++)
        if (is_worse(&h, out[0], i)) sink(&h, 0, i);

    while (h.size > 1) {
        size_t worst = out[0];
        h.size--;
        sink(&h, 0, out[h.size]);
        out[h.size] = worst;
    }
}
