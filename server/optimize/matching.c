#include "server/optimize/matching.h"

#include <math.h>

/* COCO's loose threshold, and its strict one: a mask that fills its box often passes the first. */
#define MATCHING_OVERLAP 0.5
#define MATCHING_DETAIL 0.75
/* The spread of a keypoint's similarity, as a share of its box's side. COCO's are 0.05 to 0.21. */
#define KEYPOINT_SPREAD 0.1

/* Each of the four cuts may add one. Twice as many leave room for what rounding may do. */
enum { CORNERS = 4, MOST_CORNERS = 4 * CORNERS };

typedef struct point {
    double x, y;
} point;

/* Its corners go round from x towards y. */
typedef struct polygon {
    point corners[MOST_CORNERS];
    size_t count;
} polygon;

/* An item, with the answer that holds its details. */
typedef struct item {
    const found_item *found;
    const answer *answer;
} item;

static const double *numbers_of(item i, number_span which) {
    return (const double *)i.answer->tensors[1].data + which.first;
}

static double area_of_box(const double *box) {
    return (box[2] - box[0]) * (box[3] - box[1]);
}

static double overlap_of_boxes(const double *a, const double *b) {
    double both =
        fmax(fmin(a[2], b[2]) - fmax(a[0], b[0]), 0) * fmax(fmin(a[3], b[3]) - fmax(a[1], b[1]), 0);
    double either = area_of_box(a) + area_of_box(b) - both;
    return either > 0 ? both / either : a[0] == b[0] && a[1] == b[1];
}

/* Twice the triangle's area, which is negative if it goes round the other way. */
static double turn(point a, point b, point c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static double area_of_polygon(const polygon *p) {
    double area = 0;
    for (size_t i = 2; i < p->count; i++)
        area += turn(p->corners[0], p->corners[i - 1], p->corners[i]) / 2;
    return area;
}

/* The part of `p` on the inner side of another polygon's edge. */
static polygon cut(const polygon *p, point from, point to) {
    polygon kept = {0};
    for (size_t i = 0; i < p->count && kept.count + 2 <= MOST_CORNERS; i++) {
        point a = p->corners[i], b = p->corners[(i + 1) % p->count];
        double here = turn(from, to, a), next = turn(from, to, b);
        if (here >= 0) kept.corners[kept.count++] = a;
        if (here * next >= 0) continue;
        double part = here / (here - next);
        kept.corners[kept.count++] = (point){a.x + part * (b.x - a.x), a.y + part * (b.y - a.y)};
    }
    return kept;
}

static polygon polygon_of(item i) {
    polygon p = {.count = CORNERS};
    memcpy(p.corners, numbers_of(i, i.found->polygon), CORNERS * sizeof(point));
    return p;
}

/* Turned boxes that cross, as in an X, have the same upright box. */
static double overlap_of(item a, item b) {
    double upright = overlap_of_boxes(a.found->box, b.found->box);
    if (upright == 0 || MIN(a.found->polygon.count, b.found->polygon.count) < 2 * (size_t)CORNERS)
        return upright;
    polygon first = polygon_of(a), second = polygon_of(b), both = first;
    for (size_t i = 0; i < CORNERS; i++)
        both = cut(&both, second.corners[i], second.corners[(i + 1) % CORNERS]);
    double either = area_of_polygon(&first) + area_of_polygon(&second) - area_of_polygon(&both);
    return either > 0 ? area_of_polygon(&both) / either : upright;
}

static double within_one(double score) {
    return fmin(fmax(score, 0), 1);
}

/* COCO's object keypoint similarity. A hidden point lies anywhere, so each counts by its score; and
 * it loses what that score has changed by. */
static double likeness_of_keypoints(item a, item b) {
    if (a.found->keypoints.count != b.found->keypoints.count) return 0;
    double variance = KEYPOINT_SPREAD * KEYPOINT_SPREAD * fmax(area_of_box(a.found->box), 1);
    double kept = 0, all = 0;
    for (size_t i = 0; i < a.found->keypoints.count; i += 3) {
        const double *p = numbers_of(a, a.found->keypoints) + i;
        const double *q = numbers_of(b, b.found->keypoints) + i;
        double distance = hypot(p[0] - q[0], p[1] - q[1]);
        double most = within_one(fmax(p[2], q[2])), least = within_one(fmin(p[2], q[2]));
        kept += most * (1 - (most - least)) * exp(-distance * distance / (2 * variance));
        all += most;
    }
    return all > 0 ? kept / all : 1;
}

/* Runs lie outside and inside by turns. This takes a step to the next end of a run in either. */
static double overlap_of_masks(item a, item b) {
    double both = 0, either = 0, at = 0, begins[2] = {0};
    for (size_t i = 0, k = 0; i < a.found->mask.count && k < b.found->mask.count;) {
        double ends[] = {begins[0] + numbers_of(a, a.found->mask)[i],
                         begins[1] + numbers_of(b, b.found->mask)[k]};
        double end = fmin(ends[0], ends[1]);
        if (i % 2 && k % 2) both += end - at;
        if (i % 2 || k % 2) either += end - at;
        size_t sooner = ends[1] < ends[0];
        begins[sooner] = at = end;
        *(sooner ? &k : &i) += 1;
    }
    return either > 0 ? both / either : 1;
}

/* Looks in `other` for each item that `one` reports. */
static void match(const answer *one, const answer *other, double needed, comparison *c) {
    const found_item *all = one->tensors->data, *rivals = other->tensors->data;
    size_t count = one->tensors->size / sizeof *all;
    size_t rival_count = other->tensors->size / sizeof *all;
    for (item own = {all, one}; own.found < all + count; own.found++) {
        if (!own.found->is_reported) continue;
        item twin = {0};
        double overlap = 0;
        for (item rival = {rivals, other}; rival.found < rivals + rival_count; rival.found++) {
            double each = rival.found->class_id == own.found->class_id ? overlap_of(own, rival) : 0;
            if (each <= overlap) continue;
            overlap = each;
            twin = rival;
        }
        double detail =
            twin.found ? fmin(likeness_of_keypoints(own, twin), overlap_of_masks(own, twin)) : 1;
        double drift = own.found->score - (twin.found ? twin.found->score : 0);
        c->weight++;
        c->score += overlap >= needed && detail >= MATCHING_DETAIL;
        c->loss += (pow(1 - overlap, 2) + pow(1 - detail, 2) + pow(drift, 2)) / 2;
    }
}

static comparison match_both_ways(const answer *original, const answer *other, double needed) {
    comparison c = {0};
    match(original, other, needed, &c);
    match(other, original, needed, &c);
    c.score /= fmax(c.weight, 1);
    c.loss /= fmax(c.weight, 1);
    return c;
}

comparison match_objects(const answer *original, const answer *other) {
    return match_both_ways(original, other, MATCHING_OVERLAP);
}

comparison match_entities(const answer *original, const answer *other) {
    return match_both_ways(original, other, 1);
}
