#include "server/optimize/measure.h"

#include <float.h>
#include <math.h>

#include "base/best_score.h"
#include "base/ranking.h"
#include "server/optimize/matching.h"

/* Among no more classes than the second, the top five say little. */
enum { TOP = 5, FEW_CLASSES = 10 };
/* Of the picture. A smaller class counts in part, or a few stray pixels would spoil the overlap. */
#define LEAST_MASK 0.01
#define BEST_PSNR 100.0

static const comparison unlike = {.weight = 1, .loss = 1, .relevance = {NAN, NAN}};

/* Sums over the elements of two tensors of one shape. */
typedef struct sums {
    double count, total;     /* the second is of the original */
    double squares[2];       /* of each */
    double distance, errors; /* of their differences: absolute, and squared */
    double least, most;      /* of the original */
} sums;

static sums sum_up(const tensor *a, const tensor *b) {
    sums s = {.least = INFINITY, .most = -INFINITY};
    for (size_t i = 0, count = tensor_count(a); i < count; i++) {
        double x = tensor_number(a, i), y = tensor_number(b, i);
        if (!isfinite(x) && (x == y || (isnan(x) && isnan(y)))) continue;
        s.count++;
        s.total += x;
        s.squares[0] += x * x;
        s.squares[1] += y * y;
        s.distance += fabs(x - y);
        s.errors += (x - y) * (x - y);
        s.least = MIN(s.least, x);
        s.most = MAX(s.most, x);
    }
    return s;
}

static double ratio(double part, double whole) {
    return part == 0 ? 0 : part / MAX(whole, DBL_MIN);
}

static bool is_alike(const tensor *a, const tensor *b) {
    return a->type == b->type && shape_equal(&a->shape, &b->shape, 0);
}

/* Pooling may leave axes of one after it. */
static size_t count_classes(const tensor *t) {
    size_t axis = t->shape.rank;
    while (axis > 2 && t->shape.dims[axis - 1] == 1)
        axis--;
    return axis > 0 ? (size_t)t->shape.dims[axis - 1] : 1;
}

static comparison compare_classes(const answer *original, const answer *other) {
    const tensor *a = original->tensors, *b = other->tensors;
    size_t classes = count_classes(a), top = classes > FEW_CLASSES ? TOP : 1;
    if (!is_alike(a, b) || tensor_count(a) == 0) return unlike;
    size_t rows = tensor_count(a) / classes;
    sums s = sum_up(a, b);
    comparison c = {.weight = (double)rows,
                    .loss = ratio(s.errors, s.squares[0] - s.total * s.total / s.count)};
    for (size_t row = 0; row < rows; row++) {
        size_t best, ranked[TOP];
        rank_highest(a, row * classes, classes, &best, 1);
        rank_highest(b, row * classes, classes, ranked, top);
        c.same_class += ranked[0] == best;
        for (size_t i = 0; i < top; i++)
            c.score += ranked[i] == best;
    }
    c.score /= c.weight;
    c.same_class /= c.weight;
    return c;
}

static comparison compare_vectors(const answer *original, const answer *other) {
    if (!is_alike(original->tensors, other->tensors)) return unlike;
    sums s = sum_up(original->tensors, other->tensors);
    double product = (s.squares[0] + s.squares[1] - s.errors) / 2;
    double cosine = s.errors == 0 ? 1 : product / sqrt(s.squares[0] * s.squares[1]);
    return (comparison){cosine, 1, .loss = 1 - cosine};
}

static comparison compare_relevance(const answer *original, const answer *other) {
    double a = tensor_number(original->tensors, 0), b = tensor_number(other->tensors, 0);
    return (comparison){.weight = 1, .loss = (a - b) * (a - b) / 100, .relevance = {a, b}};
}

/* Each sample's score is the share of the others that it still lies on the same side of. */
static void settle_order(comparison *all, size_t count) {
    for (comparison *c = all; c < all + count; c++) {
        double kept = 0, pairs = 0;
        for (const comparison *rival = all; rival < all + count; rival++) {
            double before = c->relevance[0] - rival->relevance[0];
            pairs += before != 0;
            kept += before * (c->relevance[1] - rival->relevance[1]) > 0;
        }
        c->score = ratio(kept, pairs);
        c->weight = pairs > 0;
    }
}

/* Each class counts alike, or a road would outweigh all who walk on it. */
static comparison compare_maps(const answer *original, const answer *other) {
    if (!is_alike(original->tensors, other->tensors)) return unlike;
    const uint8_t *a = original->tensors->data, *b = other->tensors->data;
    size_t area = original->tensors->size, both[UINT8_MAX + 1] = {0}, one[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < area; i++) {
        both[a[i]] += a[i] == b[i];
        one[a[i]] += a[i] != b[i];
        one[b[i]] += a[i] != b[i];
    }
    double least = LEAST_MASK * (double)area, classes = 0, missed = 0;
    for (size_t c = 1; c <= UINT8_MAX; c++) {
        double either = (double)(both[c] + one[c]);
        missed += (double)one[c] / MAX(either, least);
        classes += MIN(either / least, 1);
    }
    missed /= MAX(classes, 1);
    return (comparison){1 - missed, classes > 0, .loss = missed * missed};
}

/* Few lines change with any one layer, so the loss goes by how sure each step is. Where a step's
 * class changes, the old one is taken to get what the new one leaves. */
static comparison compare_lines(const answer *original, const answer *other) {
    const tensor *steps = &original->tensors[1];
    if (!is_alike(steps, &other->tensors[1])) return unlike;
    const best_score *x = best_scores(steps), *y = best_scores(&other->tensors[1]);
    double errors = 0;
    for (size_t i = 0; i < best_score_count(steps); i++) {
        double kept = x[i].index == y[i].index ? y[i].probability : 1 - y[i].probability;
        errors += pow(x[i].probability - kept, 2);
    }
    bytes a = tensor_bytes(original->tensors), b = tensor_bytes(other->tensors);
    return (comparison){bytes_equal(a, b), a.size + b.size > 0,
                        .loss = ratio(errors, (double)best_score_count(steps))};
}

static comparison compare_depths(const answer *original, const answer *other) {
    if (!is_alike(original->tensors, other->tensors)) return unlike;
    sums s = sum_up(original->tensors, other->tensors);
    double missed = MIN(ratio(s.distance, s.count * (s.most - s.least)), 1);
    return (comparison){1 - missed, 1, .loss = missed * missed};
}

/* Nothing says what white is. The picture's largest value, or its range, can only be less. */
static comparison compare_pictures(const answer *original, const answer *other) {
    if (!is_alike(original->tensors, other->tensors)) return unlike;
    sums s = sum_up(original->tensors, other->tensors);
    double peak = MAX(s.most, 0) - MIN(s.least, 0), noise = ratio(s.errors, s.count * peak * peak);
    return (comparison){noise == 0 ? BEST_PSNR : MIN(-10 * log10(noise), BEST_PSNR), 1,
                        .loss = noise};
}

static double share_unequal(const tensor *a, const tensor *b) {
    size_t count = tensor_count(a), unequal = 0;
    bytes rest[] = {tensor_bytes(a), tensor_bytes(b)}, texts[2];
    for (size_t i = 0; i < count; i++)
        unequal += a->type != TYPE_BYTES ? tensor_bits(a, i) != tensor_bits(b, i)
                                         : !tensor_take_string(&rest[0], &texts[0]) ||
                                               !tensor_take_string(&rest[1], &texts[1]) ||
                                               !bytes_equal(texts[0], texts[1]);
    return ratio((double)unequal, (double)count);
}

/* For vectors of one length this is their cosine, but it also sees a change of scale. A lone number
 * counts by its size, or one near zero would outweigh the rest. */
static comparison compare_tensors(const answer *original, const answer *other) {
    comparison c = {.weight = 1};
    for (size_t i = 0; i < original->count; i++) {
        const tensor *a = &original->tensors[i], *b = &other->tensors[i];
        if (!is_alike(a, b)) return unlike;
        if (!datatype_is_float(a->type)) {
            c.loss = MAX(c.loss, share_unequal(a, b));
            continue;
        }
        sums s = sum_up(a, b);
        if (!isfinite(s.errors)) return unlike;
        c.loss = MAX(c.loss, ratio(s.errors, s.squares[0] + s.squares[1]));
        if (original->count == 1 && s.count == 1) c.weight = s.squares[0] + s.squares[1];
    }
    c.score = 1 - MIN(c.loss, 1);
    return c;
}

/* clang-format off */
static const measure same_class = {"same_class", "of best classes stay the best", 0.95, 1,
                                   compare_classes, .is_share = true, .counts_same_class = true};

static const measure measures[] = {
    [ANSWER_CLASSES] = {"top_five", "of best classes stay in the top five", 0.95, 1,
                        compare_classes, .is_share = true, .counts_same_class = true},
    [ANSWER_VECTOR] = {"cosine", "mean cosine", 0.998, 1, .compare = compare_vectors},
    [ANSWER_RELEVANCE] = {"same_order", "of pairs stay in order", 0.95, 1,
                          compare_relevance, settle_order, .is_share = true},
    [ANSWER_MAP] = {"mask_overlap", "mean mask overlap", 0.98, 1, .compare = compare_maps},
    [ANSWER_OBJECTS] = {"matched_boxes", "of boxes are matched", 0.95, 1,
                        match_objects, .is_share = true},
    [ANSWER_ENTITIES] = {"matched_entities", "of entities are matched", 0.95, 1,
                         match_entities, .is_share = true},
    [ANSWER_LINE] = {"same_text", "of lines are read the same", 0.95, 1,
                     compare_lines, .is_share = true},
    [ANSWER_DEPTHS] = {"depth_closeness", "mean closeness of depths", 0.99, 1,
                       .compare = compare_depths},
    [ANSWER_PICTURE] = {"psnr", "dB mean PSNR", 35, BEST_PSNR, .compare = compare_pictures},
    [ANSWER_TENSORS] = {"similarity", "mean similarity of outputs", 0.998, 1,
                        .compare = compare_tensors},
};
/* clang-format on */

const measure *measure_for(answer_form form, const answer *example) {
    size_t classes = form == ANSWER_CLASSES ? count_classes(example->tensors) : SIZE_MAX;
    return classes <= 1             ? &measures[ANSWER_TENSORS]
           : classes <= FEW_CLASSES ? &same_class
                                    : &measures[form];
}

comparison measure_compare(const measure *m, const answer *original, const answer *other) {
    comparison c = other ? m->compare(original, other) : unlike;
    c.loss = fmin(c.loss, 1);
    return isfinite(c.score) ? c : unlike;
}

agreement measure_sum_up(const measure *m, comparison *all, size_t count) {
    agreement a = {.least = m->best};
    double weight = 0, spread = 0;
    if (m->settle) m->settle(all, count);
    for (const comparison *c = all; c < all + count; c++) {
        a.loss += c->loss / (double)count;
        if (c->weight == 0) continue;
        a.samples++;
        weight += c->weight;
        a.mean += c->weight * c->score;
        a.same_class += c->weight * c->same_class;
        a.least = MIN(a.least, c->score);
    }
    if (a.samples == 0) return (agreement){0};
    a.mean /= weight;
    a.same_class /= weight;
    for (const comparison *c = all; c < all + count; c++)
        spread += pow(c->weight * (c->score - a.mean), 2);
    a.standard_error = sqrt(spread) / weight;
    return a;
}
