/* A whole number as far as it is known before a run: a product such as 12 × rows × length. Axes'
 * lengths are terms, and so are the elements of the small tensors that shapes are computed in. */
#pragma once

#include "base/util.h"

/* How it depends on the number of rows. */
typedef enum growth { STEADY, PER_ROW, IRREGULAR } growth;

enum { MOST_UNKNOWNS = 3 };

typedef struct term {
    int64_t factor;
    uint32_t unknowns[MOST_UNKNOWNS]; /* largest first, and then zeros */
    growth growth;
} term;

static inline term term_of(int64_t number) {
    return (term){.factor = number};
}

static inline term term_rows(void) {
    return (term){.factor = 1, .growth = PER_ROW};
}

/* One that equals no other that this thread has made. */
term term_unknown(void);
/* Unknown unless it is whole. */
term term_of_float(float number);
/* Some function of both. */
term term_blend(term a, term b);

static inline bool term_is_known(term t) {
    return t.growth == STEADY && !t.unknowns[0];
}

static inline bool term_is(term t, int64_t number) {
    return term_is_known(t) && t.factor == number;
}

/* Terms that are not certainly equal may still be. They are taken to differ if both are known, or
 * if just one of them is 1. */
bool terms_equal(term a, term b);
bool terms_differ(term a, term b);

term term_plus(term a, term b);
term term_times(term a, term b);
term term_product(const term *terms, int count);
/* True if `b` certainly goes into `a`. If not, `*out` is what can still be said. */
bool term_divide(term a, term b, term *out);
