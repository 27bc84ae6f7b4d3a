#include "image/reading_order.h"

#include <stdlib.h>

#define DEGREE (M_PI / 180)

enum { HALF_TURN = 180, NEAR_DEGREES = 3 };

/* A column of prose has this many lines that fill it, each this many times as long as high. The
 * cells of a table or a receipt are shorter, or ragged, or far apart. */
enum { FEWEST_FULL_LINES = 3, LONG_LINE = 7, MOST_COLUMNS = 8 };
#define FULL 0.75         /* of the longest line of its column */
#define MOSTLY 0.55       /* of a column's lines */
#define WIDEST_GUTTER 0.5 /* of the narrower column beside it */

/* A long box shows its angle more exactly than a short one. */
static double say_of(rectangle r) {
    return r.width >= 3 * r.height ? r.width * r.width / r.height : 0;
}

double reading_angle(const rectangle *boxes, size_t count) {
    double votes[HALF_TURN] = {0}, total = 0, moment = 0;
    for (const rectangle *r = boxes; r < boxes + count; r++) {
        long degrees = lround(remainder(r->angle, M_PI) / DEGREE) + HALF_TURN;
        for (long off = 1 - NEAR_DEGREES; off < NEAR_DEGREES; off++)
            votes[(degrees + off) % HALF_TURN] += say_of(*r) * (double)(NEAR_DEGREES - labs(off));
    }
    /* A plain mean would be pulled aside by a stamp, or by a note in the margin. */
    int most = 0;
    for (int degrees = 1; degrees < HALF_TURN; degrees++)
        if (votes[degrees] > votes[most]) most = degrees;
    for (const rectangle *r = boxes; r < boxes + count; r++) {
        double off = remainder(r->angle - most * DEGREE, M_PI);
        if (fabs(off) > NEAR_DEGREES * DEGREE) continue;
        total += say_of(*r);
        moment += say_of(*r) * off;
    }
    return total > 0 ? M_PI_4 + remainder(most * DEGREE + moment / total - M_PI_4, M_PI) : 0;
}

/* A line on the page, once that is upright. */
typedef struct line {
    double left, right, y, height;
    size_t place;
} line;

static int compare(double a, double b, const line *first, const line *second) {
    return a != b ? (a > b) - (a < b)
                  : (first->place > second->place) - (first->place < second->place);
}

static int by_y(const void *a, const void *b) {
    return compare(((const line *)a)->y, ((const line *)b)->y, a, b);
}

static int by_left(const void *a, const void *b) {
    return compare(((const line *)a)->left, ((const line *)b)->left, a, b);
}

/* These and the functions below take lines that are sorted by y. */
static void order_rows(line *lines, size_t count) {
    for (line *first = lines, *end; first < lines + count; first = end) {
        end = first + 1;
        while (end < lines + count && end->y - first->y < MIN(first->height, end->height) / 2)
            end++;
        qsort(first, (size_t)(end - first), sizeof *first, by_left);
    }
}

static bool is_long(const line *l) {
    return l->right - l->left >= LONG_LINE * l->height;
}

/* Lines that all keep to one side or the other of a gutter. */
typedef struct block {
    line *first, *end;
    double gutter;
} block;

static bool is_left(const line *l, double gutter) {
    return l->left + l->right < 2 * gutter;
}

/* A box has a margin, which may reach into a narrow gutter. */
static bool crosses(const line *l, double gutter) {
    return l->left + l->height / 2 < gutter && gutter < l->right - l->height / 2;
}

/* The nearest line to the right of `l`, if both are long. */
static const line *find_neighbour(const line *l, const line *first, const line *end) {
    const line *nearest = NULL, *other = l;
    if (!is_long(l)) return NULL;
    while (other > first && l->y - other[-1].y < l->height)
        other--;
    for (; other < end && other->y - l->y < l->height; other++)
        if (other->left > l->right - l->height && (!nearest || other->left < nearest->left))
            nearest = other;
    return nearest && is_long(nearest) ? nearest : NULL;
}

/* A heading or a footer stands further from the columns than their paragraphs do from each other.
 */
static bool goes_on(const line *next, const line *last, double gutter) {
    return !crosses(next, gutter) && fabs(next->y - last->y) < 3 * MIN(next->height, last->height);
}

static block grow_block(line *from, double gutter, const line *first, const line *end) {
    block b = {from, from + 1, gutter};
    while (b.first > first && goes_on(b.first - 1, b.first, gutter))
        b.first--;
    while (b.end < end && goes_on(b.end, b.end - 1, gutter))
        b.end++;
    return b;
}

/* Its width, or 0 unless that side of the block is prose. `edge` is its side of the gutter. */
static double measure_column(const block *b, bool left, double *edge) {
    double longest = 0;
    size_t all = 0, full = 0;
    *edge = left ? -INFINITY : INFINITY;
    for (const line *l = b->first; l < b->end; l++) {
        if (is_left(l, b->gutter) != left) continue;
        longest = MAX(longest, l->right - l->left);
        *edge = left ? MAX(*edge, l->right) : MIN(*edge, l->left);
        all++;
    }
    for (const line *l = b->first; l < b->end; l++)
        full += is_left(l, b->gutter) == left && is_long(l) && l->right - l->left >= FULL * longest;
    return full >= FEWEST_FULL_LINES && (double)full >= MOSTLY * (double)all ? longest : 0;
}

static bool is_prose(const block *b) {
    double from, to, left = measure_column(b, true, &from), right = measure_column(b, false, &to);
    return MIN(left, right) > 0 && to - from <= WIDEST_GUTTER * MIN(left, right);
}

/* Puts its left side first, and returns how many lines that has. */
static size_t split(const block *b) {
    line *middle = b->first;
    for (line *l = b->first; l < b->end; l++) {
        if (!is_left(l, b->gutter)) continue;
        line other = *middle;
        *middle++ = *l;
        *l = other;
    }
    qsort(middle, (size_t)(b->end - middle), sizeof *middle, by_y);
    return (size_t)(middle - b->first);
}

static void order_blocks(line *lines, size_t count, unsigned columns) {
    line *done = lines, *end = lines + count;
    for (line *l = lines; columns > 1 && l < end;) {
        const line *neighbour = find_neighbour(l, done, end);
        block b = neighbour ? grow_block(l, neighbour->left, done, end) : (block){.end = l + 1};
        l = b.end;
        if (!neighbour || !is_prose(&b)) continue;
        order_rows(done, (size_t)(b.first - done));
        size_t left = split(&b);
        order_blocks(b.first, left, columns - 1);
        order_blocks(b.first + left, (size_t)(b.end - b.first) - left, columns - 1);
        done = b.end;
    }
    order_rows(done, (size_t)(end - done));
}

void reading_order(const rectangle *boxes, size_t count, double angle, bool columns, size_t *out) {
    line *lines = xcalloc(count + 1, sizeof *lines);
    for (size_t i = 0; i < count; i++) {
        rectangle r = rectangle_facing(boxes[i], angle);
        point centre = point_turn(r.centre, -angle);
        lines[i] = (line){centre.x - r.width / 2, centre.x + r.width / 2, centre.y, r.height, i};
    }
    qsort(lines, count, sizeof *lines, by_y);
    order_blocks(lines, count, columns ? MOST_COLUMNS : 1);
    for (size_t i = 0; i < count; i++)
        out[i] = lines[i].place;
    free(lines);
}
