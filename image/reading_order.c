#include "image/reading_order.h"

#include <stdlib.h>
#include <string.h>

#define DEGREE (M_PI / 180)

enum { HALF_TURN = 180, NEAR_DEGREES = 3, FEWEST_IN_FAN = 5 };
#define WIDEST_FAN (20 * DEGREE)

/* A column of prose has this many lines that fill it, each this many times as long as high. The
 * cells of a table or a receipt are shorter, or ragged, or far apart. */
enum { FEWEST_FULL_LINES = 3, LONG_LINE = 7, MOST_COLUMNS = 8 };
#define FULL 0.75         /* of the longest line of its column */
#define MOSTLY 0.55       /* of a column's lines */
#define WIDEST_GUTTER 0.5 /* of the narrower column beside it */

/* A long box shows its angle more exactly than a short one. */
static double vote_of(rectangle r) {
    return r.width >= 3 * r.height ? r.width * r.width / r.height : 0;
}

double reading_angle(const rectangle *boxes, size_t count) {
    double votes[HALF_TURN] = {0}, total = 0, moment = 0;
    for (const rectangle *r = boxes; r < boxes + count; r++) {
        long degrees = lround(remainder(r->angle, M_PI) / DEGREE) + HALF_TURN;
        for (long off = 1 - NEAR_DEGREES; off < NEAR_DEGREES; off++)
            votes[(degrees + off) % HALF_TURN] += vote_of(*r) * (double)(NEAR_DEGREES - labs(off));
    }
    /* A plain mean would be pulled aside by a stamp, or by a note in the margin. */
    int most = 0;
    for (int degrees = 1; degrees < HALF_TURN; degrees++)
        if (votes[degrees] > votes[most]) most = degrees;
    for (const rectangle *r = boxes; r < boxes + count; r++) {
        double off = remainder(r->angle - most * DEGREE, M_PI);
        if (fabs(off) > NEAR_DEGREES * DEGREE) continue;
        total += vote_of(*r);
        moment += vote_of(*r) * off;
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
static size_t row_length(const line *first, const line *end) {
    const line *l = first + 1;
    while (l < end && l->y - first->y < MIN(first->height, l->height) / 2)
        l++;
    return (size_t)(l - first);
}

static size_t count_rows(const line *lines, size_t count) {
    size_t rows = 0;
    for (size_t i = 0; i < count; i += row_length(lines + i, lines + count))
        rows++;
    return rows;
}

static void order_rows(line *lines, size_t count) {
    for (size_t i = 0, length; i < count; i += length) {
        length = row_length(lines + i, lines + count);
        qsort(lines + i, length, sizeof *lines, by_left);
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

static rectangle on_page(rectangle r, double angle) {
    r = rectangle_facing(r, angle);
    return (rectangle){point_turn(r.centre, -angle), r.width, r.height,
                       remainder(r.angle - angle, M_PI)};
}

/* The rows of a page that is seen from one side run towards a point. Zeroed, they are level. */
typedef struct fan {
    point middle;
    double slope;  /* of the row through the middle */
    double spread; /* how much more that is for each pixel further down */
} fan;

/* By least squares, in which a box counts as far as its angle is exact. False unless that explains
 * most of how their angles differ. */
static bool fit_fan(const rectangle *boxes, size_t count, double angle, fan *out) {
    double total = 0, x = 0, y = 0, s = 0, yy = 0, ys = 0, ss = 0;
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        rectangle r = on_page(boxes[i], angle);
        if (r.width < 2 * r.height || fabs(r.angle) > WIDEST_FAN) continue;
        double weight = r.width * r.width, slope = tan(r.angle);
        used++;
        total += weight;
        x += weight * r.centre.x;
        y += weight * r.centre.y;
        s += weight * slope;
        yy += weight * r.centre.y * r.centre.y;
        ys += weight * r.centre.y * slope;
        ss += weight * slope * slope;
    }
    if (used < FEWEST_IN_FAN) return false;
    yy -= y * y / total;
    ys -= y * s / total;
    ss -= s * s / total;
    if (yy < total || ys * ys <= yy * ss / 2) return false;
    *out = (fan){{x / total, y / total}, s / total, ys / yy};
    return true;
}

/* False if the rows would meet near the text, as those of no page do. */
static bool lay_out(const rectangle *boxes, size_t count, double angle, fan f, line *out) {
    for (size_t i = 0; i < count; i++) {
        rectangle r = on_page(boxes[i], angle);
        double x = r.centre.x - f.middle.x, size = 1 + f.spread * x;
        if (size < 0.25) return false;
        out[i] = (line){x - r.width / 2, x + r.width / 2,
                        (r.centre.y - f.middle.y - f.slope * x) / size, r.height / size, i};
    }
    qsort(out, count, sizeof *out, by_y);
    return true;
}

/* Gives each row of several lines as one box, from the centre of its first to that of its last. */
static size_t span_rows(const rectangle *boxes, const line *lines, size_t count, rectangle *out) {
    size_t rows = 0;
    for (size_t i = 0, length; i < count; i += length) {
        length = row_length(lines + i, lines + count);
        const line *first = lines + i, *last = first;
        for (const line *l = first; l < lines + i + length; l++) {
            if (l->left < first->left) first = l;
            if (l->left > last->left) last = l;
        }
        if (first == last) continue;
        point a = boxes[first->place].centre, b = boxes[last->place].centre;
        out[rows++] = (rectangle){{(a.x + b.x) / 2, (a.y + b.y) / 2},
                                  hypot(b.x - a.x, b.y - a.y),
                                  first->height,
                                  atan2(b.y - a.y, b.x - a.x)};
    }
    return rows;
}

/* Lays the lines out again if a fan makes fewer rows of them, as that of a few crooked boxes does
 * not. The rows that the first fan finds show it more exactly than the boxes did. */
static void follow_fan(const rectangle *boxes, size_t count, double angle, line *lines) {
    fan f;
    if (!fit_fan(boxes, count, angle, &f)) return;
    line *tried = xcalloc(count, sizeof *tried);
    rectangle *rows = xcalloc(count, sizeof *rows);
    for (int round = 0; round < 2 && lay_out(boxes, count, angle, f, tried); round++) {
        if (count_rows(tried, count) < count_rows(lines, count))
            memcpy(lines, tried, count * sizeof *lines);
        if (!fit_fan(rows, span_rows(boxes, tried, count, rows), angle, &f)) break;
    }
    free(rows);
    free(tried);
}

void reading_order(const rectangle *boxes, size_t count, double angle, bool columns, size_t *out) {
    line *lines = xcalloc(count, sizeof *lines);
    lay_out(boxes, count, angle, (fan){0}, lines);
    follow_fan(boxes, count, angle, lines);
    order_blocks(lines, count, columns ? MOST_COLUMNS : 1);
    for (size_t i = 0; i < count; i++)
        out[i] = lines[i].place;
    free(lines);
}
