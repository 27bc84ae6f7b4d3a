#include "graph/coupling/term.h"

#include <math.h>
#include <string.h>

static term unknown_with(growth g) {
    static _Thread_local uint32_t last;
    last = last == UINT32_MAX ? 1 : last + 1;
    return (term){1, {last}, g};
}

term term_unknown(void) {
    return unknown_with(STEADY);
}

term term_of_float(float number) {
    return fabsf(number) < 1e9f && number == truncf(number) ? term_of((int64_t)number)
                                                            : term_unknown();
}

term term_blend(term a, term b) {
    return unknown_with(a.growth == STEADY && b.growth == STEADY ? STEADY : IRREGULAR);
}

static bool differ_by_a_factor(term a, term b) {
    return a.growth == b.growth && memcmp(a.unknowns, b.unknowns, sizeof a.unknowns) == 0;
}

bool terms_equal(term a, term b) {
    return a.factor == b.factor && differ_by_a_factor(a, b);
}

bool terms_differ(term a, term b) {
    return !terms_equal(a, b) && (a.growth != b.growth || term_is(a, 1) || term_is(b, 1) ||
                                  (term_is_known(a) && term_is_known(b)));
}

term term_plus(term a, term b) {
    if (a.factor == 0 || b.factor == 0) return a.factor == 0 ? b : a;
    int64_t sum;
    if (!differ_by_a_factor(a, b) || __builtin_add_overflow(a.factor, b.factor, &sum))
        return a.growth == b.growth ? unknown_with(a.growth) : term_blend(a, b);
    a.factor = sum;
    return sum == 0 ? term_of(0) : a;
}

term term_times(term a, term b) {
    if (a.factor == 0 || b.factor == 0) return term_of(0);
    term out = {.growth = MIN(a.growth + b.growth, IRREGULAR)};
    if (__builtin_mul_overflow(a.factor, b.factor, &out.factor)) return unknown_with(out.growth);
    for (size_t i = 0, k = 0;;) {
        uint32_t mine = i < MOST_UNKNOWNS ? a.unknowns[i] : 0;
        uint32_t other = k < MOST_UNKNOWNS ? b.unknowns[k] : 0;
        if (!mine && !other) return out;
        if (i + k == MOST_UNKNOWNS) return unknown_with(out.growth);
        out.unknowns[i + k] = MAX(mine, other);
        ++*(mine > other ? &i : &k);
    }
}

term term_product(const term *terms, int count) {
    term product = term_of(1);
    for (int i = 0; i < count; i++)
        product = term_times(product, terms[i]);
    return product;
}

static bool cancel_unknowns(term a, term b, term *out) {
    size_t cancelled = 0, kept = 0;
    for (size_t i = 0; i < MOST_UNKNOWNS && a.unknowns[i]; i++) {
        if (a.unknowns[i] == b.unknowns[cancelled])
            cancelled++;
        else
            out->unknowns[kept++] = a.unknowns[i];
    }
    return cancelled == MOST_UNKNOWNS || !b.unknowns[cancelled];
}

bool term_divide(term a, term b, term *out) {
    *out = term_of(0);
    if (a.factor == 0) return true;
    bool is_regular = a.growth != IRREGULAR && b.growth <= a.growth;
    growth g = is_regular ? a.growth - b.growth : IRREGULAR;
    *out = (term){.growth = g};
    if (is_regular && b.factor > 0 && a.factor % b.factor == 0 && cancel_unknowns(a, b, out)) {
        out->factor = a.factor / b.factor;
        return true;
    }
    /* An unknown may hold what is missing. Without one, it is the rows that are divided. */
    *out = unknown_with(g == PER_ROW && !a.unknowns[0] && !b.unknowns[0] ? IRREGULAR : g);
    return false;
}
