#include "base/best_score.h"

#include <math.h>

#include "base/half.h"
#include "base/vectorised.h"

/* Above 1, for half precision's rounding. */
#define MOST_TOTAL 1.02F

/* The compiler may not reorder a sum of floats, so each is kept in this many parts. */
enum { LANES = 32 };

typedef struct extent {
    float lowest, highest, total;
} extent;

VECTORISED static extent extent_of(const float *row, size_t count) {
    float lowest[LANES], highest[LANES], total[LANES] = {0};
    for (size_t i = 0; i < LANES; i++)
        lowest[i] = highest[i] = row[0];
    size_t at = 0;
    for (; count - at >= LANES; at += LANES) {
        for (size_t i = 0; i < LANES; i++) {
            lowest[i] = MIN(row[at + i], lowest[i]);
            highest[i] = MAX(row[at + i], highest[i]);
            total[i] += row[at + i];
        }
    }
    extent e = {row[0], row[0], 0};
    for (size_t i = 0; i < LANES; i++)
        e = (extent){MIN(lowest[i], e.lowest), MAX(highest[i], e.highest), e.total + total[i]};
    for (; at < count; at++)
        e = (extent){MIN(row[at], e.lowest), MAX(row[at], e.highest), e.total + row[at]};
    return e;
}

/* The row must have the score. */
VECTORISED static size_t find_first(const float *row, size_t count, float score) {
    size_t at = 0;
    for (; count - at >= LANES; at += LANES) {
        int found = 0;
        for (size_t i = 0; i < LANES; i++)
            found += row[at + i] == score;
        if (found) break;
    }
    while (row[at] != score)
        at++;
    return at;
}

/* For x <= 0, to a few parts in a million. A call to expf(), a rounding function or a comparison of
 * floats would each keep GCC from vectorising the loop. */
static ALWAYS_INLINE float quick_exp(float x) {
    /* Adding this rounds to a whole number, and leaves it in the lowest bits as an exponent. */
    const float rounder = 0x1.8p23F + 127;
    uint32_t bits = float_to_bits(x), lowest = float_to_bits(-50);
    float power = float_from_bits(MIN(bits, lowest)) * (float)M_LOG2E, rounded = power + rounder;
    float y = (power - (rounded - rounder)) * (float)M_LN2;
    float series = 1 + y * (1 + y * (1 / 2.F + y * (1 / 6.F + y * (1 / 24.F + y * (1 / 120.F)))));
    return series * float_from_bits(float_to_bits(rounded) << 23);
}

/* In fixed point, since the compiler may reorder a sum of integers. */
VECTORISED static float softmax_of_highest(const float *row, size_t count, float highest) {
    const float one = 0x1p30F;
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (int32_t)(quick_exp(row[i] - highest) * one);
    return one / (float)total;
}

static bool has_nan(const float *row, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (isnan(row[i])) return true;
    return false;
}

static bool find_best(const float *row, size_t count, best_score *out) {
    extent e = extent_of(row, count);
    /* A total can be NaN without any score's being so, if it overflows both ways. */
    if (!isfinite(e.highest) || (isnan(e.total) && has_nan(row, count))) return false;
    bool is_probability = e.lowest >= 0 && e.total <= MOST_TOTAL;
    float probability = is_probability ? e.highest : softmax_of_highest(row, count, e.highest);
    *out = (best_score){(uint32_t)find_first(row, count, e.highest), (uint32_t)count,
                        MIN(probability, 1)};
    return true;
}

VECTORISED static void widen(const tensor *t, size_t first, size_t count, float *restrict out) {
    const uint16_t *halves = t->data;
    if (t->type == TYPE_FP16)
        for (size_t i = 0; i < count; i++)
            out[i] = fp16_to_float(halves[first + i]);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (float)tensor_number(t, first + i);
}

static size_t classes_of(const tensor *scores) {
    return (size_t)scores->shape.dims[scores->shape.rank - 1];
}

bool best_scores_measure(const tensor *scores, tensor *out, error *err) {
    if (!datatype_is_float(scores->type) || scores->shape.rank < 2 || classes_of(scores) == 0 ||
        classes_of(scores) > UINT32_MAX)
        return error_set(err, ERR_UNSUPPORTED, "it is %s %s, and not rows of scores",
                         datatype_name(scores->type), shape_text(&scores->shape).text);
    size_t rows = tensor_count(scores) / classes_of(scores);
    *out = (tensor){TYPE_UINT32, scores->shape, .size = rows * sizeof(best_score)};
    out->shape.dims[out->shape.rank - 1] = BEST_SCORE_WORDS;
    return true;
}

bool best_scores_find(const tensor *scores, best_score *out, error *err) {
    size_t classes = classes_of(scores), count = tensor_count(scores);
    buffer wide = {0};
    if (scores->type != TYPE_FP32 && !buffer_try_reserve(&wide, classes * sizeof(float), err))
        return false;
    bool ok = true;
    for (size_t first = 0; ok && first < count; first += classes) {
        if (wide.data) widen(scores, first, classes, (float *)wide.data);
        const float *row = wide.data ? (float *)wide.data : (const float *)scores->data + first;
        ok = find_best(row, classes, out++);
    }
    buffer_free(&wide);
    return ok || error_set(err, ERR_UNSUPPORTED, "it has a score that is NaN or infinite");
}

bool best_scores_are_sound(const tensor *t) {
    if (t->type != TYPE_UINT32 || t->shape.rank < 2 || classes_of(t) != BEST_SCORE_WORDS)
        return false;
    const best_score *all = best_scores(t);
    for (size_t i = 0; i < best_score_count(t); i++)
        if (all[i].classes != all[0].classes || all[i].index >= all[i].classes ||
            !(all[i].probability >= 0 && all[i].probability <= 1))
            return false;
    return true;
}
